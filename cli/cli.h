/* What the commands of oci-perf have in common. Help, the man page and completion are all made from their tables. */
#pragma once

#include "measure/context.h"
#include "render/columns.h"
#include "render/formats.h"
#include "render/stream.h"

enum { EXIT_REGRESSION = 1, EXIT_USAGE = 2, EXIT_CANNOT_JUDGE = 3 };

struct cli_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what it takes, or NULL */
    const char *help;
};

struct cli;

struct command {
    const char *name, *operands, *summary;
    const char *description, *examples;
    const struct cli_option *options; /* the last has no name; may be NULL */
    /* Returns the exit status, or -1 with cli->error set. */
    int (*run)(struct cli *cli);
    bool takes_sysroot, survives_bad_config;
    bool passes_rest; /* its first operand ends the options */
    bool takes_sides; /* an operand may be a whole command line that begins with an option */
    bool is_like_perf_stat;
    const char *engine_options_go; /* where, for one who has put them among ours; or NULL */
    bool is_gate;                  /* even without --fail-if. An error then exits 3, since 1 is a regression. */
};

struct cli_value {
    const char *name, *value;
};

struct cli {
    struct arena *arena;
    const struct command *command;
    LIST(struct cli_value) values;
    strings operands;
    size_t before_dashes; /* how many operands came before "--" */
    struct config config;
    const char *config_problem;
    struct machine machine;
    struct text out; /* printed when the command returns */
    struct error error;
    struct context context; /* points to the members above */
};

extern const struct command *const commands[];
extern const struct cli_option global_options[];
extern const struct command show_command, ls_command, export_command, diff_command, top_command, run_command,
    stat_command, explain_command, list_command, tables_command, shared_command, sweep_command, doctor_command,
    setup_command, adopt_command, compare_command, trend_command, selftest_command, import_cadvisor_command,
    help_command;

const struct command *command_find(const char *name);
int cli_parse(struct cli *cli, int count, char **arguments);

/* The last value given, "" for a flag that is set, or NULL. */
const char *option(const struct cli *cli, const char *name);
strings option_all(struct cli *cli, const char *name);
/* Leaves *number alone if the option is absent. */
int option_number(struct cli *cli, const char *name, uint64_t least, uint64_t *number);
/* From --format or --json; else as the name of the file of --output suggests; else the usual one. */
int option_format(struct cli *cli, const char *usual, const struct format **format);
/* The file of --output; NULL for standard output. */
const char *option_output_file(const struct cli *cli);
/* Fails if the file of --output is `input`, whose reports it would replace with something else. */
int option_spare_input(struct cli *cli, const char *input);
/* Whether the file of --output can be written, before there is anything to lose. Leaves it as it is. */
int option_check_output(struct cli *cli);
/* The program's own part of each run; but the runs themselves with --with-setup, or if any lacks that part. */
report_list option_own_part(struct cli *cli, report_list reports);

#define fail_usage(cli, ...) fail_as_usage(&(cli)->error, __VA_ARGS__)
int expect_operands(struct cli *cli, size_t least, size_t most);

bool wants_colour(int fd);
/* 0 if it is no terminal. */
size_t terminal_width(int fd);
struct columns new_columns(struct cli *cli, const char *alignment);
int cli_flush(struct cli *cli);
/* Warns that the file of --output has not been replaced, and keeps the exit status from being 0. */
void cli_keep_output(struct cli *cli, const char *reason);
/* A stream to the file of --output, or else to standard output. */
struct report_stream cli_stream(struct cli *cli, const struct format *format, bool as_list);
/* Finishes that stream. If it must not replace the file, this calls cli_keep_output instead. */
int cli_finish_stream(struct cli *cli, struct report_stream *stream);
/* Writes to the file of --output, or else leaves the text to be printed. */
int cli_deliver(struct cli *cli, const struct text *text);
void help_for(struct cli *cli, const struct command *command);

#define OPTION_FORMAT                                                                                                  \
    {                                                                                                                  \
        "format", 'f', "FORMAT", "one of: " FORMAT_NAMES                                                               \
    }
#define OPTION_OUTPUT                                                                                                  \
    {                                                                                                                  \
        "output", 'o', "FILE", "write to FILE"                                                                         \
    }
#define OPTION_JSON                                                                                                    \
    {                                                                                                                  \
        "json", 0, NULL, "print JSON"                                                                                  \
    }
#define OPTION_WITH_SETUP                                                                                              \
    {                                                                                                                  \
        "with-setup", 0, NULL, "count the runtime's set-up before the program's exec too"                              \
    }
#define OPTION_ATTRIBUTION                                                                                             \
    {                                                                                                                  \
        "attribution", 0, NULL, "say which commands used the CPU, and behind whom it waited; needs BPF"                \
    }
#define OPTIONS_ENGINE                                                                                                 \
    {"podman", 0, "COMMAND", "use podman, as this command with its global options"},                                   \
    {                                                                                                                  \
        "docker", 0, "COMMAND", "use Docker, likewise; the default where podman is not installed"                      \
    }
