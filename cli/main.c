/* The oci-perf command: parses the arguments, loads the configuration, and runs a subcommand. */
#include "base/output_file.h"
#include "cli/cli.h"

#include <stdio.h>
#include <sys/stat.h>

const struct command *const commands[] = {&run_command,
                                          &compare_command,
                                          &show_command,
                                          &ls_command,
                                          &advise_command,
                                          &diff_command,
                                          &trend_command,
                                          &top_command,
                                          &stat_command,
                                          &adopt_command,
                                          &export_command,
                                          &list_command,
                                          &explain_command,
                                          &tables_command,
                                          &import_cadvisor_command,
                                          &setup_command,
                                          &doctor_command,
                                          &selftest_command,
                                          &shared_command,
                                          &sweep_command,
                                          &help_command,
                                          NULL};

const struct cli_option global_options[] = {
    {"config", 0, "FILE", "the configuration, instead of $OCI_PERF_CONFIG or /etc/oci-perf/config.json"},
    {"sysroot", 0, "DIR", "describe the machine whose sys/ and proc/ are in DIR"},
    {"verbose", 'v', NULL, "print each perf_event_open call and its attributes"},
    {"help", 'h', NULL, "show help, with examples"},
    {"version", 0, NULL, "show the version"},
    {0},
};

static int dispatch(struct cli *cli, int count, char **arguments)
{
    struct stat status;

    if (cli_parse(cli, count, arguments) < 0)
        return -1;
    if (option(cli, "version")) {
        text_add(&cli->out, "oci-perf " VERSION "\n");
        return 0;
    }
    if (option(cli, "help") || !cli->command) {
        help_for(cli, cli->command);
        return option(cli, "help") ? 0 : EXIT_USAGE;
    }

    const char *sysroot = option(cli, "sysroot");
    if (sysroot && !cli->command->takes_sysroot)
        return fail_usage(cli,
                          "--sysroot is for explain, list, tables and import-cadvisor; \"%s\" works on this machine",
                          cli->command->name);
    if (sysroot && stat(arena_printf(cli->arena, "%s/sys", sysroot), &status) < 0)
        return fail_errno(&cli->error, "--sysroot: %s/sys", sysroot);
    if (option(cli, "verbose"))
        log_set_verbose();
    if (config_load(cli->arena, option(cli, "config"), &cli->config, &cli->error) < 0) {
        if (!cli->command->survives_bad_config)
            return -1;
        cli->config_problem = arena_strdup(cli->arena, cli->error.message);
    }
    each (warning, cli->config.warnings)
        if (!cli->command->survives_bad_config)
            log_warning("%s", *warning);
    cli->machine = (struct machine){.arena = cli->arena, .root = sysroot, .tables_dir = cli->config.tables_dir};
    return cli->command->run(cli);
}

int main(int count, char **arguments)
{
    SCOPED_ARENA(arena);
    struct cli cli = {
        .arena = &arena, .out.arena = &arena, .context = {&arena, &cli.config, &cli.machine, .error = &cli.error}};
    int status = dispatch(&cli, count, arguments);

    if (cli_flush(&cli) < 0 || status < 0) {
        log_warning("%s", cli.error.message);
        status = cli_error_status(&cli);
        if (status == EXIT_CANNOT_JUDGE && option_output_file(&cli) && !option(&cli, "interval") &&
            output_file_has_contents(option_output_file(&cli)))
            cli_keep_output(&cli, "there is no new result");
        if (status == EXIT_USAGE)
            fprintf(stderr, "Try \"oci-perf %s%s--help\".\n", cli.command ? cli.command->name : "",
                    cli.command ? " " : "");
    }
    machine_close(&cli.machine);
    cli.error.is_usage = false;
    return !status && cli.context.has_fallen_short ? cli_error_status(&cli) : status;
}
