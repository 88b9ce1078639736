/* stat: counts what is already running. */
#include "analysis/repeats.h"
#include "cli/judge.h"
#include "cli/print_options.h"
#include "cli/profile_options.h"
#include "cli/selection.h"
#include "cli/watch_set.h"
#include "plan/build.h"

static void add_counts(struct stat_session *session, struct text *out)
{
    const report_list *repeats = session->repeats;
    struct arena *arena = session->context->arena;
    bool gives_means = session->printer.format->write == format_table || format_is_perfs(session->printer.format);
    report_list reports = {0};

    for (size_t i = 0; i < session->watches.count; i++) {
        if (gives_means && repeats[i].count > 1) {
            *PUSH(arena, &reports) = report_mean(arena, repeats[i]);
            continue;
        }
        each (report, repeats[i])
            *PUSH(arena, &reports) = *report;
    }
    printer_add(&session->printer, out, stat_session_order(session, arena, reports));
}

/* Without a command, a signal is the usual way to end counting. But a rule must not pass on what was counted till then.
 */
static const char *why_gate_cannot_pass(const struct stat_session *session)
{
    const struct watch *watch = session->watches.items;

    if (session->unfinished)
        return session->unfinished;
    if (session->interrupted)
        return "counting was interrupted";
    if (!watch->has_ended)
        return NULL;
    if (session->command.count)
        return "the container ended before the command did";
    return watch->subject.is_container && watch->totals.exit.how == EXIT_NOT_KNOWN
               ? "the container's exit is not known, so it may have failed"
               : NULL;
}

/* Nothing is stored, so counts that must not replace the file of -o go to standard output. */
static int deliver_counts(struct cli *cli, struct stat_session *session, const struct comparison *comparison)
{
    enum contents contents = contents_of(comparison, session->printer.format);
    const char *flaw = flaw_of_result(comparison, contents, session->unfinished);
    struct text text = {.arena = cli->arena};

    for (size_t i = 1; i < session->watches.count; i++)
        flaw = flaw ?: flaw_of_runs(cli->arena, session->repeats[i]);
    add_counts(session, &text);

    int is_delivered = result_deliver(cli, &text, flaw);
    if (!is_delivered)
        text_append(&cli->out, text_string(&text), text.length);
    return MIN(is_delivered, 0);
}

/* Returns the exit status. A gate's 1 is a regression, so with rules the command's own status is not passed on. */
static int present(struct cli *cli, struct stat_session *session, const struct expectation *expectation)
{
    struct comparison comparison =
        expectation_judge(cli, expectation, session->repeats[0], why_gate_cannot_pass(session));
    bool has_rules = expectation->request.rules.count;
    int status = has_rules ? verdict_exit_status(gate_verdict(&comparison)) : session->status;

    if (expectation->baseline.count)
        return comparison_deliver(cli, session->printer.format, &comparison) < 0 ? -1 : status;
    rulings_tell(&comparison);
    each (report, session->repeats[0])
        report->judgement = has_rules ? &comparison.judgement : NULL;
    return !session->printer.interval_ns && deliver_counts(cli, session, &comparison) < 0 ? -1 : status;
}

static int check_options(struct cli *cli, struct stat_session *session, uint64_t times)
{
    bool is_judged = option(cli, "against") || option(cli, "fail-if");

    if (times > 1 && !session->command.count)
        return fail_usage(cli, "-r repeats a command, as in \"oci-perf stat -r 5 web -- sleep 1\"");
    if (session->printer.interval_ns && option(cli, "against"))
        return fail_usage(cli, "--against is for the whole time, and cannot take --interval");
    if (option(cli, "no-aggr") && (option(cli, "attribution") || is_judged))
        return fail_usage(cli, "-A cannot go with --attribution, --against or --fail-if");
    if (is_judged && session->watches.count > 1)
        return fail_usage(cli, "--against and --fail-if are for one container or cgroup, and %zu are named",
                          session->watches.count);
    if (times > 1 && repeat_input_check(&cli->context, false, &session->input) < 0)
        return -1;
    return option_spare_input(cli, option(cli, "against")) ?: option_check_output(cli);
}

static int run(struct cli *cli)
{
    CLEANUP(stat_session_close) struct stat_session session = STAT_SESSION(&cli->context);
    struct expectation expectation;
    struct profile profile;
    struct plan plan;
    uint64_t times = 1;

    session.command = (strings){cli->operands.items + cli->before_dashes, cli->operands.count - cli->before_dashes};
    session.output_path = option_output_file(cli);
    session.wants_attribution = option(cli, "attribution");
    session.wants_exit = option(cli, "fail-if");
    if (option_printer(cli, &session.printer) < 0 || option_number(cli, "repeat", 1, &times) < 0 ||
        option_labels(cli, &session.labels) < 0 || option_profile(cli, &profile) < 0 ||
        option_expectation(cli, &profile, times, &expectation) < 0)
        return -1;
    if (plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0 ||
        plan_check_valid(&plan, &cli->error) < 0 || watch_set_choose(cli, &plan, &session) < 0 ||
        check_options(cli, &session, times) < 0)
        return -1;

    const struct subject *first = &session.watches.items->subject;
    session.printer.options.colour = !option(cli, "output") && wants_colour(STDOUT_FILENO);
    session.printer.options.omits_cgroup =
        !first->cgroup.directory && !first->pid && !option(cli, "cgroup") && option(cli, "all-cpus");
    session.printer.omits_resources = format_is_perfs(session.printer.format) && option(cli, "events");
    return stat_session_run(&session, times) < 0 ? -1 : present(cli, &session, &expectation);
}

const struct command stat_command = {
    "stat",
    "[CONTAINER]... [-- COMMAND]",
    "count containers or cgroups that are already running",
    "Counts running containers of any engine, or cgroups, until they end, until Ctrl-C, or for as long\n"
    "as COMMAND runs. It needs no hook, and stores nothing. With any format but the table on standard\n"
    "output, COMMAND's output goes to standard error. The exit status is COMMAND's; but with --fail-if it "
    "is\n" GATE_STATUSES ".",
    "oci-perf stat web db -- sleep 10\n"
    "oci-perf stat --all --attribution -- sleep 5\n"
    "oci-perf stat -M cache --for-each-cgroup 'machine.slice/libpod-*' -I 1000\n"
    "oci-perf stat -e cycles,cycles,cycles -G a,,b\n"
    "oci-perf stat -r 5 --against before.json web -- ./load-test",
    (const struct cli_option[]){
        OPTIONS_PROFILE,
        {"all", 0, NULL, "every running container"},
        {"all-cpus", 'a', NULL, "as in perf: the whole machine, unless containers or cgroups are named"},
        {"no-aggr", 'A', NULL, "each CPU by itself"},
        {"for-each-cgroup", 0, "NAMES", "count everything in each cgroup: paths, globs or regular expressions"},
        {"cgroup", 'G', "NAMES", "as in perf: one cgroup for each event; an empty name is the whole machine"},
        {"repeat", 'r', "N", "run COMMAND N times; give the mean and its standard error"},
        OPTION_AGAINST,
        OPTION_FAIL_IF,
        OPTION_SIGNIFICANT,
        OPTION_LABEL,
        OPTION_ATTRIBUTION,
        OPTIONS_PRINTER,
        OPTION_OUTPUT,
        {0}},
    run,
    .is_like_perf_stat = true};
