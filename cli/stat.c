/* stat: counts what is already running. */
#include "analysis/interval.h"
#include "analysis/repeats.h"
#include "base/child.h"
#include "base/clock.h"
#include "cli/judge.h"
#include "cli/profile_options.h"
#include "cli/selection.h"
#include "measure/own_attribution.h"
#include "measure/printer.h"
#include "measure/repeat_input.h"
#include "measure/watch_set.h"
#include "plan/build.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Between two looks at whether the containers are still there. The end of a first process is known at once. */
#define LOOK_PERIOD (20 * MILLISECOND)
/* How long a gate waits for the engine to reap the first process, which makes its exit known. */
#define REAP_TIMEOUT (2 * SECOND)

struct session {
    struct cli *cli;
    struct watch_set set;
    struct source_cache cache;
    struct config config; /* that the sources get */
    struct printer printer;
    label_list labels;
    strings command;
    struct repeat_input input;
    int output, attribution, signals;
    bool interrupted;
    const char *unfinished; /* why there are fewer repeats than were asked for; or NULL */

    pid_t child;         /* while the command runs */
    int status;          /* of the command */
    uint64_t started_ns; /* after the delay */
};

static void close_session(struct session *session)
{
    each (watch, session->set.watches)
        watch_close(watch);
    source_cache_close(&session->cache);
    fd_close(&session->output);
    fd_close(&session->attribution);
    fd_close(&session->signals);
}

static int open_watches(struct session *session)
{
    bool counts = false;

    each (watch, session->set.watches) {
        if (watch_open(session->cli, watch, &session->config, &session->cache) < 0)
            return -1;
        watch->report.labels = session->labels;
        counts |= !watch_refusal(watch);
    }
    if (!counts)
        return fail(&session->cli->error, "nothing can be counted: %s", watch_refusal(session->set.watches.items));
    each (watch, session->set.watches)
        meter_watch(&watch->meter);
    return 0;
}

static void take_reading(struct session *session)
{
    uint64_t elapsed = monotonic_ns() - session->started_ns;

    each (watch, session->set.watches)
        if (!watch->has_ended)
            meter_read(&watch->meter, NULL);
    each (watch, session->set.watches)
        if (!watch->has_ended)
            meter_update(&watch->meter, &watch->report, session->started_ns, elapsed);
}

/* A container's report ends when it does, so that its rates are not thinned out. Returns whether any is left. */
static bool end_watches(struct session *session)
{
    bool is_any_left = false;

    each (watch, session->set.watches) {
        if (watch->has_ended)
            continue;
        meter_drain(&watch->meter);
        watch->has_ended = watch_is_over(watch);
        is_any_left |= !watch->has_ended;
        if (!watch->has_ended)
            continue;

        uint64_t elapsed = monotonic_ns() - session->started_ns;
        meter_read(&watch->meter, NULL);
        meter_update(&watch->meter, &watch->report, session->started_ns, elapsed);
        meter_await_exit(&watch->meter, &watch->report, monotonic_ns() + REAP_TIMEOUT, -1);
        *PUSH(session->cli->arena, &watch->report.notes) =
            "it ended while it was counted, and the duration goes only that far";
    }
    return is_any_left;
}

/* Intervals are a log that others follow while it grows. Its file is opened late, so that a refusal leaves it as it
 * was. */
static int write_interval(struct session *session, const struct text *text)
{
    const char *path = option_output_file(session->cli);

    if (session->output < 0)
        session->output = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                               : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (session->output < 0 || write_all(session->output, text_string(text), text->length) < 0)
        return fail_errno(&session->cli->error, "cannot write the counts to %s", path ?: "standard output");
    return 0;
}

static report_list in_order(struct session *session, struct arena *arena, report_list by_watch)
{
    return format_is_perfs(session->printer.format) ? watch_set_in_written_order(arena, &session->set, by_watch)
                                                    : by_watch;
}

static int print_interval(struct session *session)
{
    SCOPED_ARENA(scratch);
    struct text text = {.arena = &scratch};
    report_list reports = {0};
    uint64_t end_ns = 0;

    each (watch, session->set.watches) {
        if (watch->report.duration_ns == watch->earlier.duration_ns && !session->set.positions.count)
            continue;
        *PUSH(&scratch, &reports) = report_since(&scratch, &watch->report, &watch->earlier);
        report_take_counts(&watch->earlier, &watch->report);
        end_ns = MAX(end_ns, watch->report.duration_ns);
    }
    if (reports.count)
        printer_add_interval(&session->printer, &text, in_order(session, &scratch, reports), end_ns);
    return write_interval(session, &text);
}

/* Returns whether counting is to end: by a signal, or with the command. */
static bool wait_until(struct session *session, uint64_t deadline_ns)
{
    SCOPED_ARENA(scratch);
    struct watch *watches = session->set.watches.items;
    struct pollfd *waits = NEW(&scratch, struct pollfd, session->set.watches.count + 1);
    struct signalfd_siginfo received;

    waits[0] = (struct pollfd){session->signals, POLLIN, 0};
    for (size_t i = 0; i < session->set.watches.count; i++)
        waits[i + 1] = (struct pollfd){watches[i].first_has_ended ? -1 : watches[i].pidfd, POLLIN, 0};
    poll(waits, session->set.watches.count + 1, milliseconds_until(deadline_ns));
    for (size_t i = 0; i < session->set.watches.count; i++)
        watches[i].first_has_ended |= waits[i + 1].revents != 0;
    if (!waits[0].revents || read(session->signals, &received, sizeof received) < 0)
        return false;
    session->interrupted |= received.ssi_signo != SIGCHLD;
    if (!session->child)
        return session->interrupted;
    if (received.ssi_signo != SIGCHLD && received.ssi_code != SI_KERNEL)
        kill(session->child, (int)received.ssi_signo);

    int wait_status;
    if (waitpid(session->child, &wait_status, WNOHANG) != session->child)
        return false;
    session->status = child_exit_status(wait_status);
    return true;
}

/* Opening takes long and differs for each cgroup; what was counted meanwhile is dropped. */
static void zero(struct session *session)
{
    each (watch, session->set.watches)
        watch_zero(session->cli->arena, watch);
    session->started_ns = monotonic_ns();
}

/* Where a program reads the counts on standard output, the command's output goes to standard error. */
static int start_command(struct session *session)
{
    struct cli *cli = session->cli;
    bool shares_output = session->printer.format->write == format_table || option_output_file(cli);

    if (!session->command.count)
        return 0;

    SCOPED_FD input = repeat_input_open(&session->input, &cli->error);
    const int streams[] = {input, shares_output ? STDOUT_FILENO : STDERR_FILENO, STDERR_FILENO};
    session->child = input < 0 ? -1 : child_start_on(cli->arena, session->command, streams, &cli->error);
    return MIN(session->child, 0);
}

static int sit_out_delay(struct session *session)
{
    uint64_t end_ns = monotonic_ns() + session->printer.delay_ns;

    while (monotonic_ns() < end_ns)
        if (wait_until(session, end_ns))
            return fail(&session->cli->error, "it ended within the delay of -D, so nothing was counted");
    zero(session);
    each (watch, session->set.watches) {
        watch->report.delay_ns = session->printer.delay_ns;
        *PUSH(session->cli->arena, &watch->report.notes) =
            arena_printf(session->cli->arena, "the first %s are left out (-D), but for peaks",
                         duration_format(session->cli->arena, session->printer.delay_ns));
    }
    return 0;
}

static int count_once(struct session *session)
{
    uint64_t interval_ns = session->printer.interval_ns;
    uint64_t period_ns = MAX(LOOK_PERIOD, session->set.watches.count * MILLISECOND);

    if (open_watches(session) < 0)
        return -1;
    zero(session);
    if (start_command(session) < 0 || (session->printer.delay_ns && sit_out_delay(session) < 0))
        return -1;
    for (bool is_over = false; !is_over;) {
        uint64_t elapsed = monotonic_ns() - session->started_ns;
        uint64_t step = interval_ns ?: MIN(timeline_step(elapsed + 1), 10 * SECOND);
        uint64_t due_ns = session->started_ns + (elapsed / step + 1) * step;

        do {
            is_over = wait_until(session, MIN(due_ns, monotonic_ns() + period_ns));
            is_over |= !end_watches(session) && !session->child;
        } while (!is_over && monotonic_ns() < due_ns);
        take_reading(session);
        if (interval_ns && print_interval(session) < 0)
            return -1;
    }
    return 0;
}

/* `repeats` has a list for each watch. */
static int count_repeatedly(struct session *session, uint64_t times, report_list *repeats)
{
    struct arena *arena = session->cli->arena;
    uint64_t began = clock_ns(CLOCK_REALTIME);
    bool has_any_ended = false;

    for (uint64_t done = 0; done < times && !session->status && !session->interrupted && !has_any_ended; done++) {
        if (count_once(session) < 0 || (times > 1 && repeat_input_check(session->cli, false, &session->input) < 0))
            return -1;
        for (size_t i = 0; i < session->set.watches.count; i++) {
            struct watch *watch = &session->set.watches.items[i];

            if (times > 1)
                watch->report.series = arena_printf(arena, "%llu", (unsigned long long)began + i);
            watch->report.exit_status = (unsigned)session->status;
            watch->report.was_interrupted = session->command.count && session->interrupted;
            *PUSH(arena, &repeats[i]) = watch->report;
            has_any_ended |= watch->has_ended;
            watch_close(watch);
        }
    }
    if (has_any_ended && repeats->count < times) {
        session->unfinished = arena_printf(arena, "only %zu of %u repeats were made, since a container ended",
                                           repeats->count, (unsigned)times);
        log_warning("%s", session->unfinished);
    }
    return 0;
}

static void add_counts(struct session *session, struct text *out, const report_list *repeats)
{
    struct arena *arena = session->cli->arena;
    bool gives_means = session->printer.format->write == format_table || format_is_perfs(session->printer.format);
    report_list reports = {0};

    for (size_t i = 0; i < session->set.watches.count; i++) {
        if (gives_means && repeats[i].count > 1) {
            *PUSH(arena, &reports) = report_mean(arena, repeats[i]);
            continue;
        }
        each (report, repeats[i])
            *PUSH(arena, &reports) = *report;
    }
    printer_add(&session->printer, out, in_order(session, arena, reports));
}

/* Without a command, a signal is the usual way to end counting. But a rule must not pass on what was counted till then.
 */
static const char *why_gate_cannot_pass(const struct session *session)
{
    const struct watch *watch = session->set.watches.items;

    if (session->unfinished)
        return session->unfinished;
    if (session->interrupted)
        return "counting was interrupted";
    if (!watch->has_ended)
        return NULL;
    if (session->command.count)
        return "the container ended before the command did";
    return watch->subject.is_container && watch->report.exit.how == EXIT_NOT_KNOWN
               ? "the container's exit is not known, so it may have failed"
               : NULL;
}

/* Nothing is stored, so counts that must not replace the file of -o go to standard output. */
static int deliver_counts(struct session *session, const report_list *repeats, const struct comparison *comparison)
{
    struct cli *cli = session->cli;
    enum contents contents = contents_of(comparison, session->printer.format);
    const char *flaw = flaw_of_result(comparison, contents, session->unfinished);
    struct text text = {.arena = cli->arena};

    for (size_t i = 1; i < session->set.watches.count; i++)
        flaw = flaw ?: flaw_of_runs(cli->arena, repeats[i]);
    add_counts(session, &text, repeats);

    int is_delivered = result_deliver(cli, &text, flaw);
    if (!is_delivered)
        text_append(&cli->out, text_string(&text), text.length);
    return MIN(is_delivered, 0);
}

/* Returns the exit status. A gate's 1 is a regression, so with rules the command's own status is not passed on. */
static int present(struct session *session, const struct expectation *expectation, const report_list *repeats)
{
    struct cli *cli = session->cli;
    struct comparison comparison = expectation_judge(cli, expectation, repeats[0], why_gate_cannot_pass(session));
    bool has_rules = expectation->request.rules.count;
    int status = has_rules ? verdict_exit_status(gate_verdict(&comparison)) : session->status;

    if (expectation->baseline.count)
        return comparison_deliver(cli, session->printer.format, &comparison) < 0 ? -1 : status;
    rulings_tell(&comparison);
    each (report, repeats[0])
        report->judgement = has_rules ? &comparison.judgement : NULL;
    return !session->printer.interval_ns && deliver_counts(session, repeats, &comparison) < 0 ? -1 : status;
}

static int check_options(struct session *session, uint64_t times)
{
    struct cli *cli = session->cli;
    bool is_judged = option(cli, "against") || option(cli, "fail-if");

    if (times > 1 && !session->command.count)
        return fail_usage(cli, "-r repeats a command, as in \"oci-perf stat -r 5 web -- sleep 1\"");
    if (session->printer.interval_ns && (option(cli, "attribution") || option(cli, "against")))
        return fail_usage(cli, "--attribution and --against are for the whole time, and cannot take --interval");
    if (option(cli, "no-aggr") && (option(cli, "attribution") || is_judged))
        return fail_usage(cli, "-A cannot go with --attribution, --against or --fail-if");
    if (is_judged && session->set.watches.count > 1)
        return fail_usage(cli, "--against and --fail-if are for one container or cgroup, and %zu are named",
                          session->set.watches.count);
    if (times > 1 && repeat_input_check(cli, false, &session->input) < 0)
        return -1;
    return option_spare_input(cli, option(cli, "against")) ?: option_check_output(cli);
}

static void set_up(struct session *session)
{
    struct cli *cli = session->cli;
    struct printer *printer = &session->printer;
    const struct subject *first = &session->set.watches.items->subject;

    printer->options.colour = !option(cli, "output") && wants_colour(STDOUT_FILENO);
    printer->options.omits_cgroup =
        !first->cgroup.directory && !first->pid && !option(cli, "cgroup") && option(cli, "all-cpus");
    printer->omits_resources = format_is_perfs(printer->format) && option(cli, "events");
    session->config.attribution = false;
    if (option(cli, "attribution")) {
        session->attribution = own_attribution_load(cli, &session->config);
        own_attribution_name_neighbours(cli, &session->config);
    }
    session->signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0});
}

static int run(struct cli *cli)
{
    CLEANUP(close_session)
    struct session session = {
        .cli = cli,
        .cache = SOURCE_CACHE_EMPTY,
        .config = cli->config,
        .command = {cli->operands.items + cli->before_dashes, cli->operands.count - cli->before_dashes},
        .output = -1,
        .attribution = -1,
        .signals = -1};
    struct expectation expectation;
    struct profile profile;
    struct plan plan;
    uint64_t times = 1;

    if (option_printer(cli, &session.printer) < 0 || option_number(cli, "repeat", 1, &times) < 0 ||
        option_labels(cli, &session.labels) < 0 || option_profile(cli, &profile) < 0 ||
        option_expectation(cli, &profile, times, &expectation) < 0)
        return -1;
    if (plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0 ||
        plan_find_mistake(&plan, &cli->error) < 0 || watch_set_choose(cli, &plan, &session.set) < 0 ||
        check_options(&session, times) < 0)
        return -1;
    set_up(&session);

    report_list *repeats = NEW(cli->arena, report_list, session.set.watches.count);
    return count_repeatedly(&session, times, repeats) < 0 ? -1 : present(&session, &expectation, repeats);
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
