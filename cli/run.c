/* run: one container, once or several times, with its input and output passed through. */
#include "base/clock.h"
#include "cli/diff.h"
#include "cli/launcher.h"
#include "cli/preflight.h"
#include "cli/profile_options.h"
#include "cli/selection.h"

#include <unistd.h>

/* The file is a baseline for "diff", and so JSON, unless the command line clearly means it to have the format. */
static bool file_takes_format(struct cli *cli, const struct printer *printer)
{
    const struct format *format = printer->format, *by_name = format_of_file(option(cli, "output"));

    if (!option(cli, "output") || format->write == format_json || format->write == format_table)
        return false;
    return printer->is_as_perf || by_name == format ||
           (format->sums_up_repeats && !(by_name && by_name->write == format_json));
}

static struct printer printer_for_screen(struct cli *cli, const struct printer *printer)
{
    struct printer table = *printer;

    if ((option(cli, "format") || printer->is_as_perf) && !file_takes_format(cli, printer))
        return *printer;
    table.format = format_find("table");
    table.is_as_perf = table.omits_resources = false;
    return table;
}

static bool is_any_counted(report_list runs)
{
    each (run, runs)
        if (run->outcome != OUTCOME_SKIPPED)
            return true;
    return false;
}

static void add_result(struct printer *printer, struct text *out, const struct comparison *comparison, report_list runs)
{
    if (comparison->sides.count > 1)
        format_comparison(printer->format, out, comparison, &printer->options);
    else
        printer_add_repeats(printer, out, runs);
}

static int write_file(struct cli *cli, struct printer *printer, const struct comparison *comparison, report_list runs)
{
    const char *path = option(cli, "output");
    struct text file = {.arena = cli->arena};

    if (!is_any_counted(runs)) {
        log_warning("nothing was counted, so %s is left as it was", path);
        return 0;
    }
    if (report_has_failed(&runs.items[runs.count - 1]))
        log_warning("%s gets a run that failed, and so is no baseline", path);
    printer->options.colour = printer->options.continued = false;
    if (file_takes_format(cli, printer)) {
        add_result(printer, &file, comparison, runs);
        return cli_deliver(cli, &file);
    }
    if (printer->format->write != format_table && printer->format->write != format_json)
        log_notice("%s holds the reports as JSON; \"oci-perf show --format %s %s\" converts it", path,
                   printer->format->name, path);
    format_json(&file, runs, &printer->options);
    return cli_deliver(cli, &file);
}

/* Returns whether a rule has failed. */
static int present(struct cli *cli, struct printer *printer, const struct expectation *expectation, report_list runs)
{
    struct printer on_screen = printer_for_screen(cli, printer);
    bool is_table = on_screen.format->write == format_table, has_failed;
    struct comparison comparison = expectation_judge(cli, expectation, runs, &has_failed);
    struct text text = {.arena = cli->arena};

    text_add(&text, is_table ? "\n" : "");
    /* To a program that reads the intervals, their sum would be one more. */
    if (is_table || !printer->interval_ns)
        add_result(&on_screen, &text, &comparison, runs);
    write_all(STDERR_FILENO, text_string(&text), text.length);
    if (comparison.sides.count == 1 || (!is_table && on_screen.format->write != format_json))
        rulings_tell(&comparison);
    reports_keep(cli, runs);
    return option(cli, "output") && write_file(cli, printer, &comparison, runs) < 0 ? -1 : has_failed;
}

/* Returns the engine's last exit status. */
static int repeat(struct launcher *launcher, struct job *job, struct printer *printer, unsigned repeats)
{
    int status = 0;

    for (unsigned done = 0; done < repeats && !status && !launcher->interrupted; done++) {
        struct pace pace = {launcher->cli->arena, .printer = printer};
        size_t before = job->runs.count;

        if (repeats > 1 && !printer->is_as_perf)
            log_notice("run %u of %u", done + 1, repeats);
        status = launcher_run(launcher, job, &pace);
        if (status < 0 || job->runs.count > before)
            continue;
        if (done)
            log_warning("run %u of %u was not made: %s", done + 1, repeats, launcher_explain(launcher, job, status));
        else
            log_warning("nothing was counted: %s", launcher_explain(launcher, job, status));
        status = status ?: EXIT_FAILURE;
    }
    return status;
}

static int run(struct cli *cli)
{
    CLEANUP(launcher_close) struct launcher launcher = LAUNCHER_CLOSED;
    struct job job = {run_arguments_parse(cli->arena, cli->operands),
                      .series = arena_printf(cli->arena, "%llu", (unsigned long long)clock_ns(CLOCK_REALTIME))};
    struct expectation expectation;
    struct printer printer;
    struct profile profile;
    uint64_t repeats = 1;

    if (expect_operands(cli, 1, SIZE_MAX) < 0 || option_number(cli, "repeat", 1, &repeats) < 0 ||
        option_printer(cli, &printer) < 0 || option_labels(cli, &job.labels) < 0 || option_profile(cli, &profile) < 0)
        return -1;
    if (printer.interval_ns && file_takes_format(cli, &printer))
        return fail_usage(cli, "intervals go to standard error as they pass; use 2>FILE instead of -o");
    if (preflight_profile(cli, &profile) < 0 || option_expectation(cli, &profile, repeats, &expectation) < 0 ||
        option_check_output(cli) < 0)
        return -1;
    if (launcher_choose(&launcher, cli) < 0 || launcher_check(&launcher, &job.arguments) < 0 ||
        launcher_open(&launcher, &profile) < 0)
        return -1;
    job.title = option(cli, "title") ?: run_option_value(&job.arguments, "--name");
    job.title = job.title ?: run_arguments_title(cli->arena, &job.arguments, NULL, 0);
    printer.options.colour = wants_colour(STDERR_FILENO);
    printer.options.width = terminal_width(STDERR_FILENO);

    struct printer on_screen = printer_for_screen(cli, &printer);
    int status = repeat(&launcher, &job, &on_screen, (unsigned)repeats);
    if (!job.runs.count)
        return status;

    int failed = present(cli, &printer, &expectation, job.runs);
    if (failed < 0)
        return -1;
    return status ?: failed || (option(cli, "output") && !is_any_counted(job.runs));
}

const struct command run_command = {
    "run",
    "-- RUN-ARGUMENTS",
    "run a container under podman or Docker, and count it",
    "Runs \"podman run\" or \"docker run\" with a hook of its own, so nothing needs to be installed or\n"
    "configured. Passes I/O, signals and the exit status through, prints the table on standard error,\n"
    "and keeps the report for \"show\", \"diff\" and \"trend\". Repeats stop at the first run that fails. It\n"
    "uses the shared backend if that is loaded with all its events, and else opens counters of its own.",
    "oci-perf run -- --rm alpine sha1sum /bin/busybox\n"
    "oci-perf run -r 5 -o old.json -- --rm app:1\n"
    "oci-perf run -r 5 --against old.json --fail-if 'instructions>2%' -- --rm app:2\n"
    "oci-perf run -M 'us_per_request=task-clock / 1000 / 5000' -- --rm app:1 ./serve 5000",
    (const struct cli_option[]){
        OPTIONS_PROFILE,
        {"repeat", 'r', "N", "run N times; give the mean and its standard error"},
        {"output", 'o', "FILE", "also write the reports to FILE: as JSON, or in the format that its name ends in"},
        OPTION_AGAINST,
        OPTION_FAIL_IF,
        OPTION_SIGNIFICANT,
        OPTION_LABEL,
        {"title", 0, "TEXT", "what to call the job; its image and command unless given"},
        OPTION_ATTRIBUTION,
        OPTION_WITH_SETUP,
        OPTIONS_PRINTER,
        OPTIONS_ENGINE,
        {0}},
    run,
    .passes_rest = true,
    .is_like_perf_stat = true,
    .engine_options_go = "after \"--\""};
