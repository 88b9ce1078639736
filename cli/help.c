/* `oci-perf help`: help for each command, the man page, and the words that a shell completes. */
#include "cli/cli.h"
#include "query/query.h"

static const char *option_syntax(struct arena *arena, const struct cli_option *known)
{
    return arena_printf(arena, "%s--%s%s%s", known->letter ? arena_printf(arena, "-%c, ", known->letter) : "    ",
                        known->name, option_needs_value(known) ? " " : "", known->value ?: "");
}

static void add_options(struct cli *cli, const struct cli_option *options)
{
    struct columns columns = new_columns(cli, "l");

    for (; options && options->name; options++)
        columns_line(&columns, STYLE_PLAIN, option_syntax(cli->arena, options), options->help, NULL);
    text_add(&cli->out, columns.rows.count ? "\nOptions:\n" : "");
    columns_render(&columns, "  ", &cli->out);
}

void help_for(struct cli *cli, const struct command *command)
{
    struct columns columns = new_columns(cli, "l");
    strings examples =
        split(cli->arena,
              command ? command->examples
                      : "oci-perf run -- --rm alpine sha1sum /bin/busybox\noci-perf ls\noci-perf show web",
              "\n");

    if (command) {
        text_printf(&cli->out, "Usage: oci-perf %s [OPTION]... %s\n\n%s\n", command->name, command->operands,
                    command->description);
    } else {
        text_add(&cli->out, "Usage: oci-perf [OPTION]... COMMAND\n\nperf stat for every container.\n\nCommands:\n");
        for (const struct command *const *each_command = commands; *each_command; each_command++)
            columns_line(&columns, STYLE_PLAIN, (*each_command)->name, (*each_command)->summary, NULL);
        columns_render(&columns, "  ", &cli->out);
    }
    add_options(cli, command ? command->options : global_options);
    text_printf(&cli->out, "\nExamples:\n  %s\n", join(cli->arena, examples, "\n  "));
}

static void add_roff(struct text *out, const char *before, const char *text)
{
    text_add(out, before);
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && strchr(".'", *c))
            text_add(out, "\\&");
        text_append(out, *c == '-' ? "\\-" : *c == '\\' ? "\\e" : c, strchr("-\\", *c) ? 2 : 1);
    }
    text_add(out, "\n");
}

static void add_roff_options(struct cli *cli, const struct cli_option *options)
{
    for (; options && options->name; options++) {
        add_roff(&cli->out, ".TP\n.B ", trim(arena_strdup(cli->arena, option_syntax(cli->arena, options))));
        add_roff(&cli->out, "", options->help);
    }
}

static void write_manual(struct cli *cli)
{
    text_add(&cli->out,
             ".TH OCI-PERF 1 \"\" \"oci-perf " VERSION "\"\n.SH NAME\noci-perf \\- perf stat for every container\n"
             ".SH SYNOPSIS\n.B oci-perf\n[\\fIOPTION\\fR]... \\fICOMMAND\\fR\n.SH DESCRIPTION\n"
             "Shows, compares and exports the counts that\n.BR oci-perf-hook (1)\ntakes of containers.\n"
             "A container is named by its id, a prefix of that, or its name.\n.SH OPTIONS\n");
    add_roff_options(cli, global_options);
    text_add(&cli->out, ".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++) {
        add_roff(&cli->out, ".SS ", arena_printf(cli->arena, "%s %s", (*command)->name, (*command)->operands));
        add_roff(&cli->out, "", (*command)->description);
        add_roff_options(cli, (*command)->options);
        add_roff(&cli->out, ".PP\n.EX\n", (*command)->examples);
        text_add(&cli->out, ".EE\n");
    }
    text_add(
        &cli->out,
        ".SH EXIT STATUS\n0 for success, 1 for a failure, 2 for wrong usage. \"compare\" has 3 for a result that "
        "cannot be judged.\n.SH ENVIRONMENT\n"
        ".TP\n.B OCI_PERF_CONFIG\nthe configuration file\n.TP\n.B NO_COLOR\nturns colour off\n"
        ".SH SEE ALSO\n.BR oci-perf-hook (1),\n.BR oci-perf-node (1),\n.BR oci-perf-config (5),\n.BR perf-stat (1)\n");
}

static bool complete_container(void *context, struct arena *arena, const struct report *report)
{
    struct cli *cli = context;
    const char *title = report_title(arena, report);

    if (!title[strspn(title, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-")])
        text_printf(&cli->out, "%s\n", title);
    return cli->out.length < 4096;
}

/* Prints the words that may follow the operands. No output tells the shell to complete a file's name. */
static void complete(struct cli *cli)
{
    const char *last = cli->operands.count ? cli->operands.items[cli->operands.count - 1] : "", *words = NULL;
    const struct cli_option *tables[] = {global_options, NULL};
    const struct command *command = NULL;

    each (word, cli->operands)
        command = command ?: command_find(*word);
    tables[1] = command ? command->options : NULL;
    for (size_t i = 0; i < LENGTH(tables); i++) {
        for (const struct cli_option *known = tables[i]; known && known->name; known++) {
            if (option_needs_value(known) &&
                (same(last, arena_printf(cli->arena, "--%s", known->name)) ||
                 (known->letter && same(last, arena_printf(cli->arena, "-%c", known->letter))))) {
                profile_list profiles =
                    same(known->name, "profile") ? config_profiles(cli->arena, &cli->config) : (profile_list){0};

                cli->out.length = 0;
                each (profile, profiles)
                    text_printf(&cli->out, "%s\n", profile->name);
                if (starts_with(known->help, "one of: "))
                    text_printf(&cli->out, "%s\n",
                                join(cli->arena, split(cli->arena, known->help + strlen("one of: "), ","), "\n"));
                return;
            }
            text_printf(&cli->out, "--%s\n", known->name);
        }
    }
    for (const struct command *const *known = commands; *known && (!command || command == &help_command); known++)
        text_printf(&cli->out, "%s\n", (*known)->name);
    if (command && strstr(command->operands, "CONTAINER"))
        query_each(&cli->config, &(struct query){0}, complete_container, cli, &cli->error);
    else if (command && same(last, command->name))
        words = command->operands;

    strings choices = split(cli->arena, words, "[]|. ");
    each (choice, choices)
        if (**choice >= 'a' && **choice <= 'z')
            text_printf(&cli->out, "%s\n", *choice);
}

static int run(struct cli *cli)
{
    const struct command *command = cli->operands.count ? command_find(cli->operands.items[0]) : NULL;

    if (option(cli, "man"))
        write_manual(cli);
    else if (option(cli, "complete"))
        complete(cli);
    else if (cli->operands.count && !command)
        return fail_usage(cli, "unknown command \"%s\"", cli->operands.items[0]);
    else
        help_for(cli, command);
    return 0;
}

const struct command help_command = {
    "help",
    "[COMMAND]",
    "show help for a command",
    "Shows help for oci-perf or for one command.",
    "oci-perf help diff",
    (const struct cli_option[]){{"man", 0, NULL, "print the man page's source"},
                                {"complete", 0, NULL, "for shells: list the words that may follow those after \"--\""},
                                {0}},
    run,
    .survives_bad_config = true};
