/* The commands of oci-perf, and what they share: parsing and output. A function that fails sets cli->error. */
#pragma once

#include "measure/context.h"
#include "render/columns.h"
#include "render/formats.h"
#include "render/stream.h"

enum { EXIT_REGRESSION = 1, EXIT_USAGE = 2, EXIT_CANNOT_JUDGE = 3 };

struct cli_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* the name of its argument in the help; "[=NAME]" if that is optional; NULL for a flag */
    const char *help;
};

static inline bool option_needs_value(const struct cli_option *known)
{
    return known->value && *known->value != '[';
}

struct cli;

/* Help, the man page and shell completion are all made from these. */
struct command {
    const char *name, *operands, *summary;
    const char *description, *examples;
    const struct cli_option *options; /* ends with an entry that has no name; may be NULL */
    /* Returns the exit status, or -1 with cli->error set. */
    int (*run)(struct cli *cli);
    bool takes_sysroot, survives_bad_config;
    bool passes_rest; /* its first operand ends the options */
    bool takes_sides; /* an operand may be a whole command line that begins with an option */
    bool is_like_perf_stat;
    const char *engine_options_go; /* where podman's or Docker's options belong, for a hint; or NULL */
    bool is_gate;                  /* an error exits 3 even without --fail-if, since 1 means a regression */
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
    const char *config_problem; /* why the configuration did not load, for a command that survives that */
    struct machine machine;
    struct text out; /* printed when the command returns */
    struct error error;
    struct context context; /* points to the members above */
};

/* The file with `main` defines these two. */
extern const struct command *const commands[];
extern const struct cli_option global_options[];
extern const struct command show_command, ls_command, export_command, diff_command, top_command, run_command,
    stat_command, explain_command, list_command, tables_command, shared_command, sweep_command, doctor_command,
    setup_command, adopt_command, compare_command, trend_command, selftest_command, import_cadvisor_command,
    advise_command, help_command;

/* NULL if there is no command of that name. */
const struct command *command_find(const char *name);
/* Sets `command`, `values` and `operands` from main's arguments. Fails for an unknown command or option. */
int cli_parse(struct cli *cli, int count, char **arguments);
/* What to do instead of perf stat's flag `word`, such as "-C" or "--cpu=0". NULL if there is no advice for it. */
const char *perf_flag_advice(const char *word);
/* Appends the help for `command`, or for oci-perf itself if that is NULL, to cli->out. */
void help_for(struct cli *cli, const struct command *command);

/* The last value of the option with the long name `name`; "" for a flag that is set; NULL if it was not given. */
const char *option(const struct cli *cli, const char *name);
strings option_all(struct cli *cli, const char *name);
/* Leaves `*number` alone if the option is absent. Fails unless its value is from `least` to UINT32_MAX. */
int option_number(struct cli *cli, const char *name, uint64_t least, uint64_t *number);
/* Takes the format from --format or --json, else from the extension of --output, else `usual`. Fails if unknown. */
int option_format(struct cli *cli, const char *usual, const struct format **format);
/* The path of --output; NULL for standard output. */
const char *option_output_file(const struct cli *cli);
/* Fails if --output would overwrite one of the files `inputs`. */
int option_spare_inputs(struct cli *cli, strings inputs);
/* Fails if --output cannot be written. Creates nothing. Call it before doing work whose result would be lost. */
int option_check_output(struct cli *cli);
/* The exit status for cli->error. */
int cli_error_status(const struct cli *cli);
#define fail_usage(cli, ...) fail_as_usage(&(cli)->error, __VA_ARGS__)
/* Fails unless there are from `least` to `most` operands. */
int expect_operands(struct cli *cli, size_t least, size_t most);

/* Whether `fd` is a terminal, and neither NO_COLOR nor TERM forbids colour. */
bool wants_colour(int fd);
/* Standard output's fd, or -1 if --output was given. */
int cli_output_fd(const struct cli *cli);
/* The options for a formatter whose text goes to `fd`. With -1, they give no colour and no limit on the width. */
struct format_options cli_format_options(const struct cli *cli, int fd);
/* An empty table for standard output. */
struct columns new_columns(struct cli *cli, const char *alignment);
/* Writes cli->out to standard output, and empties it. */
int cli_flush(struct cli *cli);
/* Warns that the file of --output has not been replaced, and keeps the exit status from being 0. */
void cli_keep_output(struct cli *cli, const char *reason);
/* A stream to the file of --output, or else to standard output. The caller closes it with stream_close. */
struct report_stream cli_stream(struct cli *cli, const struct format *format, bool as_list);
/* Calls stream_finish, or cli_keep_output if the stream's reports must not replace the file. */
int cli_finish_stream(struct cli *cli, struct report_stream *stream);
/* Replaces the file of --output with `text`. Without such a file, appends `text` to cli->out. */
int cli_deliver(struct cli *cli, const struct text *text);

/* clang-format off */
#define OPTION_FORMAT {"format", 'f', "FORMAT", "one of: " FORMAT_NAMES}
#define OPTION_OUTPUT {"output", 'o', "FILE", "write to FILE"}
#define OPTION_JSON {"json", 0, NULL, "print JSON"}
#define OPTION_WITH_SETUP {"with-setup", 0, NULL, "include what the runtime did before it started the program"}
/* clang-format on */
