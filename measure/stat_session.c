#include "measure/stat_session.h"

#include "analysis/interval.h"
#include "base/child.h"
#include "base/clock.h"
#include "measure/private_attribution.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Between two checks of whether the containers are still there. The end of a first process is known at once. */
#define CHECK_PERIOD (20 * MILLISECOND)
/* How long a gate waits for the engine to reap the first process, which makes its exit known. */
#define REAP_TIMEOUT (2 * SECOND)

void stat_session_close(struct stat_session *session)
{
    each (watch, session->watches)
        watch_close(watch);
    source_cache_close(&session->cache);
    fd_close(&session->output);
    fd_close(&session->attribution);
    fd_close(&session->signals);
}

static int open_watches(struct stat_session *session)
{
    bool counts = false;

    each (watch, session->watches) {
        if (watch_open(session->context, watch, &session->config, &session->cache, session->wants_exit) < 0)
            return -1;
        watch->totals.labels = session->labels;
        watch->intervals.printer = &session->printer;
        counts |= !watch_refusal(watch);
    }
    if (!counts)
        return fail(session->context->error, "nothing can be counted: %s", watch_refusal(session->watches.items));
    each (watch, session->watches)
        meter_watch(&watch->meter);
    each (watch, session->watches) {
        const struct subject *subject = &watch->subject;

        if (session->stacks.symbolizer)
            recorder_start(
                session->context->arena, &watch->recorder, &session->stacks,
                (struct recorder_subject){NULL, subject->cgroup_problem ? NULL : &subject->cgroup, subject->pid});
    }
    each (watch, session->watches)
        recorder_begin(&watch->recorder);
    /* Opening takes long, and differs for each cgroup. So all start together, now. */
    each (watch, session->watches)
        meter_read(&watch->meter);
    session->started_ns = monotonic_ns();
    each (watch, session->watches)
        watch_start(session->context->arena, watch);
    return 0;
}

/* A container's report ends when the container does, so that its rates are not diluted. Returns whether any is left. */
static bool end_watches(struct stat_session *session)
{
    bool is_any_left = false;

    each (watch, session->watches) {
        if (watch->has_ended)
            continue;
        meter_drain(&watch->meter);
        watch->has_ended = watch_is_over(watch);
        is_any_left |= !watch->has_ended;
        if (!watch->has_ended)
            continue;

        uint64_t elapsed_ns = monotonic_ns() - session->started_ns;
        recorder_stop(&watch->recorder);
        meter_read(&watch->meter);
        meter_update(&watch->meter, &watch->totals, session->started_ns, elapsed_ns);
        meter_await_exit(&watch->meter, &watch->totals, monotonic_ns() + REAP_TIMEOUT, -1);
        *PUSH(session->context->arena, &watch->totals.notes) =
            "it ended while it was counted, and the duration goes only that far";
    }
    return is_any_left;
}

/* Writes at once, since others may follow the file. Opens it late, so that a refused command leaves it unchanged. */
static int write_interval(struct stat_session *session, const struct text *text)
{
    const char *path = session->output_path;

    if (session->output < 0)
        session->output = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                               : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (session->output < 0 || write_all(session->output, text_string(text), text->length) < 0)
        return fail_errno(session->context->error, "cannot write the counts to %s", path ?: "standard output");
    return 0;
}

report_list stat_session_order(const struct stat_session *session, struct arena *arena, report_list by_watch)
{
    report_list lines = {0};

    if (!session->positions.count || !format_is_perfs(session->printer.format))
        return by_watch;
    each (position, session->positions) {
        struct report *line = PUSH(arena, &lines);

        *line = by_watch.items[*position];
        line->events.count = 1;
        by_watch.items[*position].events.items++;
    }
    return lines;
}

/* Reads the watches that go on. If `ends_period`, that ends the delay or an interval, and an interval is printed. */
static int take_reading(struct stat_session *session, bool ends_period)
{
    SCOPED_ARENA(scratch);
    struct text text = {.arena = &scratch};
    uint64_t elapsed_ns = monotonic_ns() - session->started_ns, end_ns = 0;
    report_list intervals = {0};

    each (watch, session->watches)
        if (!watch->has_ended)
            meter_read(&watch->meter);
    each (watch, session->watches) {
        struct report interval;

        if (!watch->has_ended)
            meter_update(&watch->meter, &watch->totals, session->started_ns, elapsed_ns);

        const struct report reading = watch_report(&scratch, watch);
        if (ends_period && intervals_take(&watch->intervals, &scratch, &reading, &interval)) {
            *PUSH(&scratch, &intervals) = interval;
            end_ns = MAX(end_ns, watch->intervals.previous.duration_ns);
        } else if (session->positions.count) { /* under -G, each event has its line in every interval */
            *PUSH(&scratch, &intervals) = report_since(&scratch, &reading, &reading);
        }
    }
    if (!end_ns)
        return 0;
    printer_add_interval(&session->printer, &text, stat_session_order(session, &scratch, intervals), end_ns);
    return write_interval(session, &text);
}

/* Returns whether counting is to end: by a signal, or with the command. */
static bool wait_until(struct stat_session *session, uint64_t deadline_ns)
{
    SCOPED_ARENA(scratch);
    struct watch *watches = session->watches.items;
    struct pollfd *waits = NEW(&scratch, struct pollfd, session->watches.count + 1);
    struct signalfd_siginfo received;

    waits[0] = (struct pollfd){session->signals, POLLIN, 0};
    for (size_t i = 0; i < session->watches.count; i++)
        waits[i + 1] = (struct pollfd){watches[i].first_has_ended ? -1 : watches[i].pidfd, POLLIN, 0};
    poll(waits, session->watches.count + 1, milliseconds_until(deadline_ns));
    for (size_t i = 0; i < session->watches.count; i++)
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

/* Where a program reads the counts on standard output, the command's output goes to standard error. */
static int start_command(struct stat_session *session)
{
    struct context *context = session->context;
    bool shares_output = session->printer.format->write == format_table || session->output_path;

    if (!session->command.count)
        return 0;

    SCOPED_FD input = repeat_input_open(&session->input, context->error);
    const int streams[] = {input, shares_output ? STDOUT_FILENO : STDERR_FILENO, STDERR_FILENO};
    session->child = input < 0 ? -1 : child_start_on(context->arena, session->command, streams, context->error);
    return MIN(session->child, 0);
}

/* How long after the start the delay or the present interval ends; UINT64_MAX if there is neither. */
static uint64_t period_end_ns(const struct stat_session *session, uint64_t elapsed_ns)
{
    each (watch, session->watches) {
        uint64_t end_ns = intervals_due_ns(&watch->intervals, &watch->totals);
        if (!watch->has_ended || end_ns > elapsed_ns)
            return end_ns;
    }
    return UINT64_MAX;
}

static int count_once(struct stat_session *session)
{
    uint64_t check_ns = MAX(CHECK_PERIOD, session->watches.count * MILLISECOND);
    bool is_any_counted = false;

    if (open_watches(session) < 0 || start_command(session) < 0)
        return -1;
    for (bool is_over = false; !is_over;) {
        /* A reading at each step of the timeline gives the report its shape. */
        uint64_t elapsed_ns = monotonic_ns() - session->started_ns, end_ns = period_end_ns(session, elapsed_ns);
        uint64_t step_ns = MIN(timeline_step(elapsed_ns + 1), 10 * SECOND);
        uint64_t due_ns = session->started_ns + MIN((elapsed_ns / step_ns + 1) * step_ns, end_ns);

        do {
            is_over = wait_until(session, MIN(due_ns, monotonic_ns() + check_ns));
            is_over |= !end_watches(session) && !session->child;
            is_over |= session->duration_ns && monotonic_ns() >= session->started_ns + session->duration_ns;
        } while (!is_over && monotonic_ns() < due_ns);
        if (take_reading(session, is_over || monotonic_ns() - session->started_ns >= end_ns) < 0)
            return -1;
    }
    each (watch, session->watches)
        recorder_stop(&watch->recorder);
    each (watch, session->watches)
        is_any_counted |= !intervals_in_delay(&watch->intervals);
    return is_any_counted ? 0
                          : fail(session->context->error, "it ended within the delay of -D, so nothing was counted");
}

int stat_session_run(struct stat_session *session, uint64_t times)
{
    struct arena *arena = session->context->arena;
    uint64_t began = clock_ns(CLOCK_REALTIME);
    report_list *repeats = session->repeats = NEW(arena, report_list, session->watches.count);
    bool has_any_ended = false;

    session->config = *session->context->config;
    session->config.attribution = CHOICE_NO;
    if (session->wants_attribution) {
        session->attribution = private_attribution_load(session->context, &session->config);
        private_attribution_name_neighbours(session->context, &session->config);
    }
    session->signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0});
    for (uint64_t done = 0; done < times && !session->status && !session->interrupted && !has_any_ended; done++) {
        if (count_once(session) < 0 || (times > 1 && repeat_input_check(session->context, false, &session->input) < 0))
            return -1;
        for (size_t i = 0; i < session->watches.count; i++) {
            struct watch *watch = &session->watches.items[i];
            struct report *report = PUSH(arena, &repeats[i]);

            *report = watch_report(arena, watch);
            intervals_remove_delay(&watch->intervals, arena, report);
            if (session->stacks.symbolizer)
                recorder_finish(arena, &watch->recorder, report);
            if (times > 1)
                report->series = arena_printf(arena, "%llu", (unsigned long long)began + i);
            report->exit_status = (unsigned)session->status;
            report->was_interrupted = session->command.count && session->interrupted;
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
