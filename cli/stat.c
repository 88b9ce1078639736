/* `oci-perf stat`: counts containers and cgroups that are already running, or the whole machine. */
#include "analysis/repeats.h"
#include "cli/judge.h"
#include "cli/options.h"
#include "measure/stat_session.h"

/* A cgroup that is named twice is watched once. */
static struct watch *watch_of(struct cli *cli, struct stat_session *session, const struct subject *subject)
{
    each (watch, session->watches)
        if (same(watch->subject.cgroup.directory, subject->cgroup.directory) &&
            (subject->cgroup.directory || watch->subject.pid == subject->pid))
            return watch;

    struct watch *watch = PUSH(cli->arena, &session->watches);
    *watch = (struct watch){*subject, .pidfd = -1};
    return watch;
}

/* perf's -G: the first name is for the first event, and so on; an empty or missing one means the whole machine. */
static int watch_by_position(struct cli *cli, struct stat_session *session, const struct plan *plan, char *names)
{
    const char **of_group = NEW(cli->arena, const char *, (size_t)plan->groups);

    if (plan->metrics.count)
        return fail_usage(cli, "with several cgroups, -G takes only -e; for metrics use --for-each-cgroup");
    each (event, plan->events) {
        struct subject subject;

        if (subject_of_cgroup(&cli->context, names ? trim(strsep(&names, ",")) : "", &subject) < 0)
            return -1;
        const char *directory = subject.cgroup.directory ?: "";
        if (event->group >= 0 && !same(of_group[event->group] = of_group[event->group] ?: directory, directory))
            return fail_usage(cli, "-G: %s must be in the same cgroup as the rest of its group", event->name);
        struct watch *watch = watch_of(cli, session, &subject);
        *PUSH(cli->arena, &session->positions) = (size_t)(watch - session->watches.items);
        watch->plan.profile = plan->profile;
        watch->plan.groups = plan->groups;
        *PUSH(cli->arena, &watch->plan.events) = *event;
        watch->plan.events.items[watch->plan.events.count - 1].copy_of = 0; /* the other may be in another cgroup */
    }
    return names ? fail_usage(
                       cli, "-G names more cgroups than there are events; --for-each-cgroup counts every event in each")
                 : 0;
}

static int choose_subjects(struct cli *cli, struct stat_session *session, const struct plan *plan)
{
    strings patterns = split(cli->arena, join(cli->arena, option_all(cli, "for-each-cgroup"), ","), ",");
    const char *positional = option(cli, "cgroup") ? join(cli->arena, option_all(cli, "cgroup"), ",") : NULL;
    subject_list subjects = {0};
    bool names_subjects = patterns.count || cli->before_dashes || option(cli, "all");

    if (!positional && !names_subjects && option(cli, "all-cpus"))
        positional = "";
    if (!positional && !names_subjects)
        return fail_usage(cli, "name what to count: containers, --all for every one, -a for the whole machine, or "
                               "cgroups with --for-each-cgroup or -G");
    if (positional && names_subjects)
        return fail_usage(cli, "-G says by itself what to count, so name no container beside it");
    if (option(cli, "all"))
        subjects = subjects_running(&cli->context);
    if (option(cli, "all") && !subjects.count && !patterns.count && !cli->before_dashes)
        return fail(&cli->error, "this user has no running container");
    if (positional && strchr(positional, ','))
        return watch_by_position(cli, session, plan, arena_strdup(cli->arena, positional));
    if (positional && subject_of_cgroup(&cli->context, positional, PUSH(cli->arena, &subjects)) < 0)
        return -1;
    each (pattern, patterns)
        if (subjects_matching(&cli->context, *pattern, &subjects) < 0)
            return -1;
    for (size_t i = 0; i < cli->before_dashes; i++)
        if (subject_of_container(&cli->context, cli->operands.items[i],
                                 cli->before_dashes == cli->operands.count && cli->operands.count > 1,
                                 PUSH(cli->arena, &subjects)) < 0)
            return -1;
    each (subject, subjects)
        watch_of(cli, session, subject)->plan = *plan;
    return 0;
}

static int split_by_cpu(struct cli *cli, struct stat_session *session)
{
    ranges online = machine_online_cpus(&cli->machine);
    watch_list whole = session->watches;

    if (session->positions.count)
        return fail_usage(cli, "-A cannot go with a -G of several cgroups; use --for-each-cgroup");
    session->watches = (watch_list){0};
    each (watch, whole)
        each (cpu, online)
            *PUSH(cli->arena, &session->watches) = watch_on_cpu(cli->arena, watch, *cpu);
    return 0;
}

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

/* Why the counts may be only a part of the work, so that no rule may pass on them; or NULL. */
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
    if (format_check_stacks(session->printer.format, session->repeats[0], &cli->error) < 0)
        return -1;
    add_counts(session, &text);

    int is_delivered = result_deliver(cli, &text, flaw);
    if (!is_delivered)
        text_append(&cli->out, text_string(&text), text.length);
    return MIN(is_delivered, 0);
}

/* Returns the exit status. With rules, 1 means a regression, so the command's own status is not passed on. */
static int present(struct cli *cli, struct stat_session *session, const struct expectation *expectation)
{
    struct comparison comparison =
        expectation_judge(cli, expectation, session->repeats[0], why_gate_cannot_pass(session));
    bool has_rules = expectation->request.rules.count;
    int status = has_rules ? verdict_exit_status(&comparison) : session->status;

    if (expectation->baseline.count)
        return comparison_deliver(cli, session->printer.format, &comparison) < 0 ? -1 : status;
    rulings_tell(&comparison);
    each (report, session->repeats[0])
        report->judgement = has_rules ? &comparison.judgement : NULL;
    return !session->printer.interval_ns && deliver_counts(cli, session, &comparison) < 0 ? -1 : status;
}

/* Each container has a recorder of its own, with buffers for each CPU. */
static int check_stacks(struct cli *cli, const struct stat_session *session)
{
    enum { MOST_RECORDERS = 16 };

    each (watch, session->watches)
        if (watch->only_cpu || (!watch->subject.cgroup.directory && !watch->subject.pid))
            return fail_usage(cli, "--stacks is for whole containers or cgroups, and not for the machine or for -A");
    if (session->watches.count > MOST_RECORDERS)
        return fail_usage(cli, "--stacks is for at most %d containers or cgroups at once, and %zu are named",
                          MOST_RECORDERS, session->watches.count);
    return 0;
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
    if (session->stacks.symbolizer && check_stacks(cli, session) < 0)
        return -1;
    if (is_judged && session->watches.count > 1)
        return fail_usage(cli, "--against and --fail-if are for one container or cgroup, and %zu are named",
                          session->watches.count);
    if (times > 1 && repeat_input_check(&cli->context, false, &session->input) < 0)
        return -1;
    return option_spare_inputs(cli, option_all(cli, "against")) ?: option_check_output(cli);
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
    if (option_printer(cli, cli_output_fd(cli), &session.printer) < 0 || option_number(cli, "repeat", 1, &times) < 0 ||
        option_labels(cli, &session.labels) < 0 || option_profile(cli, &profile) < 0 ||
        option_expectation(cli, &profile, times, &expectation) < 0 ||
        option_stacks(cli, &session.printer, &session.stacks) < 0)
        return -1;
    if (plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0 ||
        plan_check_valid(&plan, &cli->error) < 0 || choose_subjects(cli, &session, &plan) < 0 ||
        (option(cli, "no-aggr") && split_by_cpu(cli, &session) < 0) || check_options(cli, &session, times) < 0)
        return -1;

    const struct subject *first = &session.watches.items->subject;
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
    "oci-perf stat --stacks web -- sleep 10\n"
    "oci-perf stat --all --attribution -- sleep 5\n"
    "oci-perf stat -M cache --for-each-cgroup 'machine.slice/libpod-*' -I 1000\n"
    "oci-perf stat -e cycles,cycles,cycles -G a,,b\n"
    "oci-perf stat -r 5 --against before.json web -- ./load-test",
    (const struct cli_option[]){
        OPTIONS_PROFILE,
        {"all", 0, NULL, "every running container"},
        {"all-cpus", 'a', NULL, "as in perf: the whole machine, unless containers or cgroups are named"},
        {"no-aggr", 'A', NULL, "give each CPU's counts separately"},
        {"for-each-cgroup", 0, "NAMES", "count everything in each cgroup: paths, globs or regular expressions"},
        {"cgroup", 'G', "NAMES", "as in perf: one cgroup for each event; an empty name is the whole machine"},
        {"repeat", 'r', "N", "run COMMAND N times; give the mean and its standard error"},
        OPTIONS_EXPECTATION,
        OPTIONS_RECORD,
        OPTION_STACKS,
        OPTIONS_PRINTER,
        OPTION_OUTPUT,
        {0}},
    run,
    .is_like_perf_stat = true};
