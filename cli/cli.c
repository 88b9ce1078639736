#include "cli/cli.h"

#include "base/output_file.h"

#include <errno.h>
#include <getopt.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

const struct command *command_find(const char *name)
{
    const struct command *const *command = commands;

    while (*command && !same((*command)->name, name))
        command++;
    return *command;
}

struct getopt_table {
    LIST(struct option) options;
    struct text letters;
    strings names;
};

static void add_options(struct arena *arena, struct getopt_table *table, const struct cli_option *options)
{
    for (const struct cli_option *known = options; known && known->name; known++) {
        *PUSH(arena, &table->options) = (struct option){known->name,
                                                        option_needs_value(known) ? required_argument
                                                        : known->value            ? optional_argument
                                                                                  : no_argument,
                                                        NULL, known->letter ?: 256 + (int)table->names.count};
        *PUSH(arena, &table->names) = arena_printf(arena, "--%s", known->name);
        if (known->letter)
            text_printf(&table->letters, "%c%s", known->letter, known->value ? ":" : "");
    }
}

/* A side of "compare" may begin with an option of the engine. A space in the word tells it from our options. */
static bool is_side(const struct cli *cli, const char *word, const struct getopt_table *table)
{
    size_t length = strcspn(word, "= ");

    if (!cli->command || !cli->command->takes_sides || *word != '-' || !strchr(word, ' '))
        return false;
    each (name, table->names)
        if (word[length] == '=' && strlen(*name) == length && strncmp(*name, word, length) == 0)
            return false;
    return true;
}

/* Calls getopt_long, which returns 1 for an operand. Hides a side from it, so that the side counts as an operand. */
static int next_option(const struct cli *cli, int count, char **arguments, const struct getopt_table *table)
{
    int next = MAX(optind, 1);
    char *side = next < count && is_side(cli, arguments[next], table) ? arguments[next] : NULL;

    if (side)
        arguments[next] = side + strlen(side);

    int found = getopt_long(count, arguments, table->letters.bytes, table->options.items, NULL);
    if (side)
        optarg = arguments[next] = side;
    return found;
}

static int refuse_option(struct cli *cli, const char *word, strings known)
{
    const char *advice = cli->command && cli->command->is_like_perf_stat ? perf_flag_advice(word) : NULL;
    const char *hint = did_you_mean(cli->arena, word, known);
    const char *engine_hint = cli->command ? cli->command->engine_options_go : NULL;

    engine_hint = engine_hint ? arena_printf(cli->arena, "; the options of podman or Docker go %s", engine_hint) : "";
    if (advice)
        return fail_usage(cli, "perf's %s is not taken here: %s%s", word, advice, engine_hint);
    if (*hint && *engine_hint && strlen(word) > strlen("--rm"))
        return fail_usage(cli, "unknown option %s%s The options of podman or Docker go %s", word, hint,
                          cli->command->engine_options_go);
    return fail_usage(cli, "unknown option %s%s", word, *engine_hint ? engine_hint : hint);
}

/* Returns the index of the first argument that it did not take. */
static int take_options(struct cli *cli, int count, char **arguments, bool stop_at_operand)
{
    struct getopt_table table = {.letters.arena = cli->arena};

    text_add(&table.letters, stop_at_operand ? "+:" : "-:");
    add_options(cli->arena, &table, global_options);
    add_options(cli->arena, &table, cli->command ? cli->command->options : NULL);
    PUSH(cli->arena, &table.options);
    optind = 0;
    for (int found; (found = next_option(cli, count, arguments, &table)) != -1;) {
        const char *word = optopt > 0 && optopt < 256 && found == '?' ? arena_printf(cli->arena, "-%c", optopt)
                                                                      : arguments[optind - 1];

        if (found == ':')
            return fail_usage(cli, "%s needs a value", word);
        if (found == '?')
            return refuse_option(cli, word, table.names);
        if (found == 1)
            *PUSH(cli->arena, &cli->operands) = optarg;
        each (known, table.options)
            if (known->val == found)
                *PUSH(cli->arena, &cli->values) = (struct cli_value){known->name, optarg ?: ""};
    }
    return optind;
}

int cli_parse(struct cli *cli, int count, char **arguments)
{
    int first = take_options(cli, count, arguments, true);
    strings names = {0};

    if (first < 0 || first == count)
        return MIN(first, 0);
    if (!(cli->command = command_find(arguments[first]))) {
        for (const struct command *const *command = commands; *command; command++)
            *PUSH(cli->arena, &names) = (*command)->name;
        return fail_usage(cli, "unknown command \"%s\"%s", arguments[first],
                          did_you_mean(cli->arena, arguments[first], names));
    }

    int rest = take_options(cli, count - first, arguments + first, cli->command->passes_rest);
    cli->before_dashes = cli->operands.count;
    for (int i = first + rest; rest >= 0 && i < count; i++)
        *PUSH(cli->arena, &cli->operands) = arguments[i];
    return MIN(rest, 0);
}

const char *option(const struct cli *cli, const char *name)
{
    const char *last = NULL;

    each (given, cli->values)
        last = same(given->name, name) ? given->value : last;
    return last;
}

strings option_all(struct cli *cli, const char *name)
{
    strings all = {0};

    each (given, cli->values)
        if (same(given->name, name))
            *PUSH(cli->arena, &all) = given->value;
    return all;
}

int option_number(struct cli *cli, const char *name, uint64_t least, uint64_t *number)
{
    const char *text = option(cli, name);

    if (text && (!parse_u64(text, number) || *number < least || *number > UINT32_MAX))
        return fail_usage(cli, "--%s takes a whole number from %u up, not \"%s\"", name, (unsigned)least, text);
    return 0;
}

int option_format(struct cli *cli, const char *usual, const struct format **format)
{
    const char *name = option(cli, "format") ?: option(cli, "json") ? "json" : NULL;

    *format = name ? format_find(name) : format_of_file(option(cli, "output")) ?: format_find(usual);
    if (!*format)
        return fail_usage(cli, "unknown format \"%s\"; the formats are " FORMAT_NAMES, name);
    if ((*format)->write == format_pprof && !option_output_file(cli) &&
        (isatty(STDOUT_FILENO) || cli->command == &run_command))
        return fail_usage(cli, "the format pprof is binary; write it to a file with -o");
    return 0;
}

const char *option_output_file(const struct cli *cli)
{
    const char *path = option(cli, "output");

    return same(path, "-") ? NULL : path;
}

int option_spare_inputs(struct cli *cli, strings inputs)
{
    const char *path = option_output_file(cli);

    each (input, inputs)
        if (path && output_file_has_contents(path) && is_same_file(path, *input))
            return fail_usage(
                cli, "-o would replace the reports in %s with a result that is no baseline; name another file", *input);
    return 0;
}

int option_check_output(struct cli *cli)
{
    const char *path = option_output_file(cli), *slash = path ? strrchr(path, '/') : NULL;
    struct stat status;

    if (!path)
        return 0;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return fail(&cli->error, "%s is a directory; -o takes a file", path);
    if (access(path, W_OK) == 0)
        return 0;
    if (errno == ENOENT && access(slash ? arena_strndup(cli->arena, path, (size_t)(slash - path) + 1) : ".", W_OK) == 0)
        return 0;
    return fail_errno(&cli->error, "%s", path);
}

int expect_operands(struct cli *cli, size_t least, size_t most)
{
    if (cli->operands.count > most)
        return fail_usage(cli, "unexpected argument \"%s\"", cli->operands.items[most]);
    if (cli->operands.count < least)
        return fail_usage(cli, "usage: oci-perf %s %s", cli->command->name, cli->command->operands);
    return 0;
}

bool wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");

    return isatty(fd) && !(refusal && *refusal) && !same(getenv("TERM"), "dumb");
}

int cli_output_fd(const struct cli *cli)
{
    return option(cli, "output") ? -1 : STDOUT_FILENO;
}

struct format_options cli_format_options(const struct cli *cli, int fd)
{
    struct winsize size;

    return (struct format_options){.colour = wants_colour(fd),
                                   .width = ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0,
                                   .with_setup = option(cli, "with-setup")};
}

struct columns new_columns(struct cli *cli, const char *alignment)
{
    return (struct columns){.arena = cli->arena, .alignment = alignment, .colour = wants_colour(STDOUT_FILENO)};
}

int cli_flush(struct cli *cli)
{
    int result = write_all(STDOUT_FILENO, cli->out.bytes, cli->out.length);

    cli->out.length = 0;
    return result < 0 ? fail_errno(&cli->error, "standard output") : 0;
}

void cli_keep_output(struct cli *cli, const char *reason)
{
    log_warning("%s is left as it was, since %s", option(cli, "output"), reason);
    cli->context.has_fallen_short = true;
}

struct report_stream cli_stream(struct cli *cli, const struct format *format, bool as_list)
{
    struct format_options options = cli_format_options(cli, cli_output_fd(cli));

    options.as_list = as_list;
    options.of_sums = option(cli, "by");
    return REPORT_STREAM(cli->arena, format, options, option_output_file(cli), &cli->error);
}

int cli_finish_stream(struct cli *cli, struct report_stream *stream)
{
    const char *refusal = stream_refusal(stream);

    if (refusal)
        cli_keep_output(cli, refusal);
    return refusal ? 0 : stream_finish(stream);
}

int cli_deliver(struct cli *cli, const struct text *text)
{
    const char *path = option_output_file(cli);

    if (!path) {
        text_append(&cli->out, text_string(text), text->length);
        return 0;
    }

    CLEANUP(output_file_close) struct output_file file;
    if (output_file_open(&file, path) < 0 || write_all(file.fd, text->bytes, text->length) < 0 ||
        output_file_commit(&file) < 0)
        return fail_errno(&cli->error, "%s", path);
    return 0;
}

int cli_error_status(const struct cli *cli)
{
    if (cli->error.is_usage)
        return EXIT_USAGE;
    return cli->command && (cli->command->is_gate || option(cli, "fail-if")) ? EXIT_CANNOT_JUDGE : EXIT_FAILURE;
}
