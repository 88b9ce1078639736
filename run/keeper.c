#include "run/keeper.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "run/directory.h"
#include "run/priority.h"
#include "run/record.h"
#include "run/sandbox.h"
#include "source/history_file.h"
#include "store/store.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How late the keeper may notice the container's end before the run's duration is in doubt. */
#define TOLERATED_FREEZE (50 * MILLISECOND)
#define TOLERATED_OVERSLEEP SECOND
/* How long the engine gets to reap the first process, which is when its exit status becomes known. */
#define REAP_TIMEOUT (250 * MILLISECOND)
/* How long conmon gets to do so. It may share a pod's CPU limit, and be throttled for seconds. */
#define CONMON_TIMEOUT (10 * SECOND)
/* While its container is idle, only this often does a keeper look for other changes, such as a new limit. */
#define LONGEST_IDLE_PAUSE (30 * MINUTE)

struct keeper {
    struct start *start;
    struct run *run;
    struct sandbox sandbox;
    bool may_raise_priority;
    int signals, epoll;
    int stop_requests; /* a signalfd for SIGTERM alone, which poststop sends */
    bool checkpoint_failed;
    uint64_t scheduled_ns; /* the run's duration at the latest reading that was due for a checkpoint, or asked for */
    uint64_t saved_cpu_ns; /* the CPU time in the latest checkpoint */

    bool first_has_ended, was_told_to_stop;
    struct exit_state exit_from_poststop; /* of the first process, if poststop found it unreaped */
    uint64_t give_up_ns;                  /* when to stop waiting for the other processes */
    uint64_t pause_ns;                    /* between two checks for those processes */
    uint64_t last_seen_ns;                /* when the container was last known to be there */
};

/* The result of wait_once. */
struct wake {
    int signal;      /* or 0 */
    bool is_timeout; /* no fd has become readable */
    bool was_absent; /* the keeper was frozen or starved, and cannot tell what happened when */
};

enum ending { ENDED_ON_TIME, ENDED_UNSEEN, PROCESSES_STAYED, TOLD_TO_STOP, TOLD_OF_NEIGHBOUR };

static sigset_t keeper_signals(void)
{
    static const int numbers[] = {SIGNAL_CHECKPOINT, SIGNAL_NEIGHBOUR, SIGTERM, SIGPIPE, SIGINT, SIGHUP, SIGCONT};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void keeper_block_signals(void)
{
    sigset_t set = keeper_signals();

    sigprocmask(SIG_SETMASK, &set, NULL);
}

static void wait_also_for(struct keeper *keeper, int fd, uint32_t how)
{
    epoll_ctl(keeper->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLPRI | how, {.fd = fd}});
}

/* Uses epoll because, unlike poll, it returns EINTR after the process has been stopped or frozen. */
static void set_up_waiting(struct keeper *keeper)
{
    sigset_t set = keeper_signals();

    for (int number = 1; number < NSIG; number++)
        if (!sigismember(&set, number) && number != SIGXFSZ)
            signal(number, SIG_DFL);
    keeper->signals = signalfd(-1, &set, SFD_CLOEXEC);
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    keeper->stop_requests = signalfd(-1, &set, SFD_CLOEXEC);
    keeper->epoll = epoll_create1(EPOLL_CLOEXEC);
    wait_also_for(keeper, keeper->signals, 0);
    wait_also_for(keeper, keeper->start->pidfd, EPOLLONESHOT);
    each (source, keeper->run->meter.sources)
        each (fd, source->wakers)
            wait_also_for(keeper, *fd, EPOLLET);
}

static void add_needs_of_sources(struct sandbox *sandbox, struct meter *meter)
{
    each (source, meter->sources) {
        sandbox->allows_bpf |= source->uses_bpf;
        each (directory, source->directories)
            *PUSH(meter->arena, &sandbox->readable) = *directory;
    }
}

/* A short container may end while the keeper is still setting up. */
static void drain_sources(void *meter)
{
    meter_drain(meter);
}

/* Without a report directory, the last checkpoint waits for a sweep. */
static void enter_sandbox(struct keeper *keeper)
{
    struct run *run = keeper->run;
    struct error error;

    keeper->sandbox = (struct sandbox){.run = dir_open(run->dir, "."),
                                       .reports = store_open(run->report_dir, run->report_mode, &error),
                                       .runs = dir_open(run->dir, ".."),
                                       .lock = run->dir,
                                       .between_steps = drain_sources,
                                       .context = &run->meter};
    add_needs_of_sources(&keeper->sandbox, &run->meter);
    if (sandbox_enter(&keeper->sandbox, &error) < 0) {
        log_warning("%s", error.message);
        *PUSH(run->arena, &run->report.notes) = arena_strdup(run->arena, error.message);
    }
    run->dir = keeper->sandbox.run;
}

static void set_up(struct keeper *keeper)
{
    struct run *run = keeper->run;

    prctl(PR_SET_NAME, "oci-perf-keeper");
    keeper->may_raise_priority = priority_prepare();
    if (keeper->may_raise_priority)
        priority_raise();
    run_yield_to_runtime();
    meter_watch(&run->meter);
    set_up_waiting(keeper);
    meter_drain(&run->meter);
    start_find_requests(keeper->start);
    meter_drain(&run->meter);
    report_describe_cpu(run->arena, &run->report);
    if (chdir("/") < 0) /* the bundle must stay free to be unmounted */
        log_warning("cannot leave the bundle");
    log_connect();
    enter_sandbox(keeper);
}

static void take_reading(struct keeper *keeper)
{
    struct run *run = keeper->run;
    /* Taken first, so that a freeze in the middle of a long read does not lengthen the run. */
    uint64_t duration_ns = monotonic_ns() - run->started_ns;

    /* So that the timeline does not spread new work over the time in which the container was idle. */
    if (meter_idle_until_ns(&run->meter))
        meter_update(&run->meter, &run->report, run->started_ns, meter_idle_until_ns(&run->meter) - run->started_ns);
    meter_read(&run->meter);
    meter_update(&run->meter, &run->report, run->started_ns, duration_ns);
}

static void save_checkpoint(struct keeper *keeper)
{
    struct error error;
    bool failed = run_save_checkpoint(keeper->run, &error) < 0;

    if (failed && !keeper->checkpoint_failed)
        log_warning("%s", error.message);
    keeper->checkpoint_failed = failed;
    keeper->saved_cpu_ns = failed ? 0 : resource_cpu_ns(&keeper->run->report);
}

/* A young run is read at every step of its timeline, so that even a short run has a timeline. */
static uint64_t next_checkpoint(const struct keeper *keeper)
{
    const struct run *run = keeper->run;
    uint64_t elapsed = keeper->scheduled_ns, longest = keeper->start->config->checkpoint_ns;
    uint64_t interval = MIN(timeline_step(elapsed + 1), longest);

    /* An idle container is checked at each step of its history, and would have the same checkpoint. */
    if (meter_idle_until_ns(&run->meter) && !meter_wants_reading(&run->meter) &&
        keeper->saved_cpu_ns == resource_cpu_ns(&run->report) && longest >= HISTORY_RING_SECONDS(0) * SECOND)
        return run->started_ns + elapsed + MAX(longest, LONGEST_IDLE_PAUSE);
    return keeper->run->started_ns + (elapsed / interval + 1) * interval;
}

/* `fd` is a signalfd that is readable. */
static int read_signal(struct keeper *keeper, int fd)
{
    struct signalfd_siginfo received;

    if (read(fd, &received, sizeof received) < 0)
        return 0;
    if (received.ssi_signo == SIGTERM && received.ssi_code == SI_QUEUE && received.ssi_int >= 0)
        keeper->exit_from_poststop = exit_state_of(received.ssi_int);
    /* A SIGPIPE from the keeper's own write to a closed pipe is not a request to stop. */
    if (received.ssi_signo == SIGPIPE && received.ssi_pid == (uint32_t)getpid())
        return 0;
    return (int)received.ssi_signo;
}

static struct wake wait_once(struct keeper *keeper)
{
    uint64_t until_ns = MIN(next_checkpoint(keeper), meter_drain_due_ns(&keeper->run->meter));
    struct epoll_event ready[8];
    struct wake wake = {0};

    /* cgroup v1 never announces an empty cgroup, and v2 does so late. So poll once the first process is dead. */
    if (keeper->first_has_ended) {
        until_ns = MIN(until_ns, monotonic_ns() + keeper->pause_ns);
        keeper->pause_ns = MIN(keeper->pause_ns * 2, EXIT_LAG / 2);
    }

    int count = epoll_wait(keeper->epoll, ready, LENGTH(ready), milliseconds_until(until_ns));
    bool was_frozen = count < 0 && errno == EINTR;
    if (count < 0 && !was_frozen) /* epoll_create1 had failed */
        sleep_ns(TOLERATED_FREEZE);
    for (int i = 0; i < count; i++)
        if (ready[i].data.fd == keeper->signals)
            wake.signal = read_signal(keeper, keeper->signals);

    /* SIGCONT also reveals a stop that came while the keeper was outside epoll_wait. */
    if (wake.signal == SIGCONT) {
        was_frozen = true;
        wake.signal = 0;
    }

    uint64_t now = monotonic_ns();
    wake.is_timeout = count == 0;
    if (was_frozen)
        wake.was_absent = now > keeper->last_seen_ns + TOLERATED_FREEZE;
    else
        wake.was_absent = now > until_ns + TOLERATED_OVERSLEEP;
    return wake;
}

static void check_first_process(struct keeper *keeper)
{
    if (keeper->first_has_ended || !process_wait(keeper->start->pidfd, 0))
        return;
    keeper->first_has_ended = true;
    /* Bounded, because the engine may wait for the keeper before it kills what is left. */
    keeper->give_up_ns = monotonic_ns() + MAX(keeper->start->config->linger_ns, EXIT_LAG);
}

/*
 * A container that ends during a checkpoint may lose its last totals. Checkpoints are frequent in a young run, so its
 * keeper stays at real-time priority, and in the first second only reads. A checkpoint on request is made at normal
 * priority, because all keepers may be asked at once.
 */
static void read_if_due(struct keeper *keeper, bool is_asked_for)
{
    struct run *run = keeper->run;
    bool is_checkpoint = is_asked_for || monotonic_ns() >= next_checkpoint(keeper);
    bool lowers_priority = is_asked_for || run->report.timeline.step_ns > SECOND;

    if (!is_checkpoint && !meter_wants_reading(&run->meter))
        return;
    if (lowers_priority)
        priority_lower();
    take_reading(keeper);
    keeper->scheduled_ns = is_checkpoint ? run->report.duration_ns : keeper->scheduled_ns;
    if (is_asked_for ||
        (is_checkpoint && run->report.duration_ns >= MIN(keeper->start->config->checkpoint_ns, SECOND))) {
        meter_drain(&run->meter);
        save_checkpoint(keeper);
        meter_drain(&run->meter);
    }
    if (is_asked_for || run->report.duration_ns >= SECOND)
        malloc_trim(0);
    if (lowers_priority && keeper->may_raise_priority)
        priority_raise();
}

static enum ending watch(struct keeper *keeper)
{
    struct meter *meter = &keeper->run->meter;

    for (;;) {
        struct wake wake = wait_once(keeper);
        bool is_told_to_stop = wake.signal && wake.signal != SIGNAL_CHECKPOINT;
        uint64_t now = monotonic_ns();

        keeper->was_told_to_stop |= is_told_to_stop;
        /* The check of an idle container needs no system call on behalf of the other sources. */
        if (wake.is_timeout && !keeper->first_has_ended && meter_idle_until_ns(meter)) {
            meter_drain_due(meter);
        } else {
            meter_drain(meter);
            check_first_process(keeper);
        }
        if (keeper->first_has_ended && meter_is_empty(meter))
            return wake.was_absent ? ENDED_UNSEEN : ENDED_ON_TIME;
        keeper->last_seen_ns = now;
        if (wake.signal == SIGNAL_NEIGHBOUR)
            return TOLD_OF_NEIGHBOUR;
        if (is_told_to_stop && !keeper->first_has_ended)
            return TOLD_TO_STOP;
        if (is_told_to_stop)
            keeper->give_up_ns = MIN(keeper->give_up_ns, now + EXIT_LAG);
        if (now >= keeper->give_up_ns)
            return PROCESSES_STAYED;
        read_if_due(keeper, wake.signal == SIGNAL_CHECKPOINT);
    }
}

static void conclude(struct run *run, enum ending ending)
{
    static const char *const partial_because[] = {
        [ENDED_UNSEEN] = "its keeper was frozen or had no CPU when the container ended, so the duration is too long",
        [PROCESSES_STAYED] = "processes were still in its cgroup after the first one had ended",
        [TOLD_TO_STOP] = "its keeper was told to stop while the container still ran",
    };

    if (ending == TOLD_OF_NEIGHBOUR)
        run_conclude_crowded(run);
    else
        run_conclude(run, partial_because[ending]);
    if (ending == ENDED_UNSEEN)
        report_doubt_duration(&run->report, "it depends on the run's duration, which is too long");
}

static void find_exit(struct keeper *keeper, enum ending ending)
{
    struct run *run = keeper->run;
    struct report *report = &run->report;
    bool may_wait = !keeper->was_told_to_stop && !report->never_started;

    if (meter_await_exit(&run->meter, report, may_wait ? monotonic_ns() + REAP_TIMEOUT : 0, keeper->stop_requests) &&
        may_wait) {
        /* The keeper may be killed with its pod meanwhile. */
        conclude(run, ending);
        save_checkpoint(keeper);
        meter_await_exit(&run->meter, report, monotonic_ns() + CONMON_TIMEOUT, keeper->stop_requests);
    }
    if (report->exit.how != EXIT_NOT_KNOWN)
        return;
    if (poll(&(struct pollfd){keeper->stop_requests, POLLIN, 0}, 1, 0) > 0)
        read_signal(keeper, keeper->stop_requests);
    report->exit = keeper->exit_from_poststop;
}

void keeper_run(struct start *start)
{
    struct run *run = &start->run;
    struct keeper keeper = {
        .start = start, .run = run, .give_up_ns = UINT64_MAX, .pause_ns = MILLISECOND, .last_seen_ns = run->started_ns};
    struct error error;

    set_up(&keeper);
    meter_drain(&run->meter);
    malloc_trim(0);
    enum ending ending = watch(&keeper);
    start->cache.wants_history = true;
    take_reading(&keeper);
    priority_lower();
    run->report.ended = MAX(clock_ns(CLOCK_REALTIME), run->report.started);
    if (keeper.first_has_ended)
        find_exit(&keeper, ending);
    conclude(run, ending);

    /* If the report cannot be written, or the keeper dies on the way, the run's finisher finds the counts here. */
    save_checkpoint(&keeper);
    if (store_save(keeper.sandbox.reports, &run->report, run->report_mode, &error) < 0) {
        log_warning("%s: %s; the counts stay in %s for \"oci-perf sweep\"", run->report_dir, error.message, run->path);
        return;
    }
    unlinkat(run->dir, RUN_START_FILE, 0);
    unlinkat(run->dir, RUN_CHECKPOINT_FILE, 0);
    unlinkat(run->dir, HISTORY_FILE, 0);
    unlinkat(keeper.sandbox.runs, run->name, AT_REMOVEDIR);
    meter_leave_maps(&run->meter);
}
