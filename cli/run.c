/* `oci-perf run`: runs and counts a container, once or several times, with its input and output passed through. */
#include "base/clock.h"
#include "cli/judge.h"
#include "cli/options.h"
#include "measure/launcher.h"
#include "measure/preflight.h"
#include "model/ending.h"

#include <unistd.h>

/* Whether the file of -o has a chosen format. If not, it holds the reports as JSON, to serve as a baseline. */
static bool file_takes_format(struct cli *cli, const struct printer *printer)
{
    if (!option(cli, "output") || printer->format->write == format_json)
        return false;
    return printer->format->write != format_table || option(cli, "format");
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

static int write_file(struct cli *cli, struct printer *printer, const struct comparison *comparison, report_list runs,
                      const char *unfinished)
{
    bool takes_format = file_takes_format(cli, printer);
    enum contents contents = takes_format ? contents_of(comparison, printer->format) : CONTENTS_REPORTS;
    struct text file = {.arena = cli->arena};

    if (!is_any_counted(runs) && contents != CONTENTS_VERDICT) {
        cli_keep_output(cli, "nothing was counted");
        return 0;
    }
    printer->options.colour = printer->options.continued = false;
    printer->options.width = 0;
    if (takes_format)
        add_result(printer, &file, comparison, runs);
    else
        format_json(&file, runs, &printer->options);
    return result_deliver(cli, &file, flaw_of_result(comparison, contents, unfinished)) < 0 ? -1 : 0;
}

/* Returns the gate's exit status. */
static int present(struct cli *cli, struct printer *printer, const struct expectation *expectation, struct job *job,
                   const char *unfinished)
{
    struct printer on_screen = printer_for_screen(cli, printer);
    bool is_table = on_screen.format->write == format_table;
    struct comparison comparison = expectation_judge(cli, expectation, job->runs, unfinished);
    struct text text = {.arena = cli->arena};

    if (job->judgement) {
        struct judgement *final = arena_copy(cli->arena, &comparison.judgement, 1, sizeof comparison.judgement);

        final->unfinished = final->unfinished ?: unfinished;
        job->judgement = final->rules.count || final->unfinished ? final : NULL;
        job_store_runs(&cli->context, job, 0);
    }
    if (format_check_stacks(printer->format, job->runs, &cli->error) < 0)
        return -1;
    text_add(&text, is_table ? "\n" : "");
    /* A program that reads the intervals would take their total for one more interval. */
    if (is_table || !printer->interval_ns)
        add_result(&on_screen, &text, &comparison, job->runs);
    write_all(STDERR_FILENO, text_string(&text), text.length);
    if (comparison.sides.count == 1 || (!is_table && on_screen.format->write != format_json))
        rulings_tell(&comparison);
    if (option(cli, "output") && write_file(cli, printer, &comparison, job->runs, unfinished) < 0)
        return -1;
    return verdict_exit_status(&comparison);
}

/* Returns the engine's last exit status, or -1. Sets `made` to how many of the repeats gave a report. */
static int repeat(struct cli *cli, struct launcher *launcher, struct job *job, struct printer *printer,
                  unsigned repeats, unsigned *made)
{
    int status = 0;

    for (*made = 0; *made < repeats && !status && !launcher->interrupted; ++*made) {
        size_t before = job->runs.count;

        if (repeats > 1 && !printer->is_as_perf)
            log_notice("run %u of %u", *made + 1, repeats);
        status = launcher_run(launcher, job, printer);
        if (status < 0)
            return -1;
        if (job->runs.count == before) {
            const char *reason = launcher_explain(launcher, job, status);

            log_warning("%s: %s",
                        *made ? arena_printf(cli->arena, "run %u of %u was not made", *made + 1, repeats)
                              : "nothing was counted",
                        reason);
            /* Otherwise a later "diff" of the container's name would judge the run of an earlier command. */
            if (!*made) {
                job_add_skipped_run(&cli->context, job, reason);
                job_store_runs(&cli->context, job, 0);
            }
            cli->context.has_fallen_short = true;
            break;
        }
        job_store_runs(&cli->context, job, before);
    }
    return status;
}

static int take_options(struct cli *cli, struct launcher *launcher, struct job *job, bool is_repeated)
{
    if (launcher_choose(launcher, &cli->context, option(cli, "podman"), option(cli, "docker")) < 0 ||
        option_labels(cli, &job->labels) < 0)
        return -1;
    launcher_set_arguments(launcher, job, cli->operands);
    job->title = option(cli, "title") ?: run_option_value(&job->arguments, "--name");
    job->title = job->title ?: run_arguments_title(cli->arena, &job->shown, NULL, 0);
    return launcher_check(launcher, job, is_repeated);
}

static int run(struct cli *cli)
{
    CLEANUP(launcher_close) struct launcher launcher = LAUNCHER_CLOSED;
    struct job job = {.series = arena_printf(cli->arena, "%llu", (unsigned long long)clock_ns(CLOCK_REALTIME))};
    struct expectation expectation;
    struct printer printer;
    struct profile profile;
    struct stack_request stacks;
    uint64_t repeats = 1;
    unsigned made;

    if (expect_operands(cli, 1, SIZE_MAX) < 0 || option_number(cli, "repeat", 1, &repeats) < 0 ||
        option_printer(cli, STDERR_FILENO, &printer) < 0 || option_profile(cli, &profile) < 0 ||
        option_stacks(cli, &printer, &stacks) < 0)
        return -1;
    job.stacks = stacks.symbolizer ? &stacks : NULL;
    if (printer.interval_ns && file_takes_format(cli, &printer))
        return fail_usage(cli, "intervals go to standard error as they pass; use 2>FILE instead of -o");
    if (file_takes_format(cli, &printer) && option_spare_inputs(cli, option_all(cli, "against")) < 0)
        return -1;
    if (preflight_profile(&cli->context, &profile) < 0 ||
        option_expectation(cli, &profile, repeats, &expectation) < 0 || option_check_output(cli) < 0)
        return -1;
    if (take_options(cli, &launcher, &job, repeats > 1) < 0 ||
        launcher_open(&launcher, &profile, option(cli, "attribution"), job.stacks) < 0)
        return -1;
    if (expectation.request.rules.count || repeats > 1)
        job.judgement = judgement_planned(cli->arena, &expectation.request, expectation.baseline.count ? 2 : 1);

    struct printer on_screen = printer_for_screen(cli, &printer);
    int status = repeat(cli, &launcher, &job, &on_screen, (unsigned)repeats, &made);
    if (!job.runs.count || (!made && !job.judgement && !expectation.baseline.count))
        return status;

    bool was_cut_short = made < repeats && report_has_finished(&job.runs.items[job.runs.count - 1]);
    const char *unfinished =
        was_cut_short ? arena_printf(cli->arena, "only %u of %u runs were made", made, (unsigned)repeats) : NULL;
    int gate_status = present(cli, &printer, &expectation, &job, unfinished);
    return gate_status < 0 ? -1 : status ?: gate_status;
}

const struct command run_command = {
    "run",
    "-- RUN-ARGUMENTS",
    "run a container under podman or Docker, and count it",
    "Runs \"podman run\" or \"docker run\" with a hook of its own, so nothing needs to be installed or\n"
    "configured. Passes I/O, signals and the exit status through, prints the table on standard error,\n"
    "and keeps the report for \"show\", \"diff\" and \"trend\". Repeats stop at the first run that fails. It\n"
    "uses the shared backend if that is loaded with all its events, and else opens counters of its own.\n"
    "With --fail-if, and a container that does not fail: " GATE_STATUSES ".",
    "oci-perf run -- --rm alpine sha1sum /bin/busybox\n"
    "oci-perf run --stacks -o flame.html -- --rm app:1 ./bench\n"
    "oci-perf run -r 5 -o old.json -- --rm app:1\n"
    "oci-perf run -r 5 --against old.json --fail-if 'instructions>2%' -- --rm app:2\n"
    "oci-perf run -M 'us_per_request=task-clock / 1000 / 5000' -- --rm app:1 ./serve 5000",
    (const struct cli_option[]){
        OPTIONS_PROFILE,
        {"repeat", 'r', "N", "run N times; give the mean and its standard error"},
        {"output", 'o', "FILE", "also write to FILE, in the format of --format or its extension; else as JSON"},
        OPTIONS_EXPECTATION,
        OPTIONS_RECORD,
        OPTION_STACKS,
        {"title", 0, "TEXT", "what to call the job; its image and command unless given"},
        OPTION_WITH_SETUP,
        OPTIONS_PRINTER,
        OPTIONS_ENGINE,
        {0}},
    run,
    .passes_rest = true,
    .is_like_perf_stat = true,
    .engine_options_go = "after \"--\""};
