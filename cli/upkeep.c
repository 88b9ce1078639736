/* `oci-perf tables` and `oci-perf sweep`, which maintain the files of an installation. */
#include "cli/cli.h"
#include "measure/shared_control.h"
#include "pmu/import.h"
#include "run/sweep.h"

static int tables(struct cli *cli)
{
    const char *path = arena_printf(cli->arena, "%s/" TABLE_FILE, cli->config.tables_dir);
    struct import import;

    if (expect_operands(cli, 2, 2) < 0)
        return -1;
    if (!same(cli->operands.items[0], "import"))
        return fail_usage(cli, "usage: oci-perf tables import DIR");
    if (import_tables(&cli->machine, cli->operands.items[1], &import, &cli->error) < 0)
        return -1;
    each (warning, import.warnings)
        log_warning("%s", *warning);

    struct text file = event_table_compile(cli->arena, import.cpu_key, import.rows);
    if (file_install(path, &file, &cli->error) < 0)
        return -1;
    text_printf(&cli->out, "Compiled %zu events and %zu metrics for %s into %s, from:\n  %s\n",
                import.rows[TABLE_EVENTS].count, import.rows[TABLE_METRICS].count, import.cpu_key, path,
                join(cli->arena, import.sources, "\n  "));
    return 0;
}

static int sweep(struct cli *cli)
{
    struct sweep done;

    if (expect_operands(cli, 0, 0) < 0 || sweep_all(&cli->config, &done, &cli->error) < 0)
        return -1;
    if (done.finished || done.pruned || !option(cli, "quiet"))
        text_printf(&cli->out, "Runs finished: %zu. Old reports removed: %zu.\n", done.finished, done.pruned);

    int has_reloaded = shared_reload(&cli->machine, &cli->config, &cli->error);
    if (has_reloaded < 0)
        return fail_within(&cli->error, "the shared backend is not reloaded");
    if (has_reloaded > 0)
        text_add(&cli->out, "The shared backend is reloaded, since oci-perf or its configuration has changed.\n");
    if (!config_is_understood(&cli->config))
        log_warning("no report is removed, and the shared backend is not reloaded, until the configuration's unknown "
                    "or repeated keys are corrected");
    return done.failed ? fail(&cli->error, "%zu runs still wait for their report to be written", done.failed) : 0;
}

const struct command tables_command = {
    "tables",
    "import DIR",
    "compile the vendor's events and metrics for this CPU",
    "Compiles this CPU's part of Linux's pmu-events tree, or of Intel's perfmon tree, into tables_dir.\n"
    "Its names then work in profiles and with -e and -M.",
    "oci-perf tables import linux/tools/perf/pmu-events\noci-perf tables import perfmon",
    .run = tables,
    .takes_sysroot = true};

const struct command sweep_command = {
    "sweep",
    "",
    "write the reports that are still missing, and remove old ones",
    "Writes the report of each run that still lacks one: because the process that counted it died, the\n"
    "report could not be written, or it ended under the shared backend. Then removes reports beyond\n"
    "max_reports and max_report_age_days, and reloads the shared backend after an upgrade or a change\n"
    "of its profile. It is safe to run at any time.",
    "oci-perf sweep",
    (const struct cli_option[]){{"quiet", 'q', NULL, "say nothing if there was nothing to do"}, {0}},
    .run = sweep};
