#include "run/keeper.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "report/store.h"
#include "run/directory.h"
#include "run/record.h"
#include "run/sandbox.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long the kernel may still count a dead process as part of its cgroup. */
#define EXIT_LAG (100 * MILLISECOND)

struct keeper {
    struct start *start;
    struct run *run;
    struct sandbox sandbox;
    int signals;
    bool checkpoint_failed;
};

static sigset_t keeper_signals(void)
{
    static const int numbers[] = {SIGUSR1, SIGTERM, SIGPIPE, SIGINT, SIGHUP};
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

static void set_up(struct keeper *keeper)
{
    struct run *run = keeper->run;
    sigset_t set = keeper_signals();
    struct error error;

    prctl(PR_SET_NAME, "oci-perf-keeper");
    /* The container's start waits for the hook to exit and the runtime to wake, not for this: leave them the CPU. */
    sleep_ns(MILLISECOND);
    for (int number = 1; number < NSIG; number++)
        if (!sigismember(&set, number) && number != SIGXFSZ)
            signal(number, SIG_DFL);
    keeper->signals = signalfd(-1, &set, SFD_CLOEXEC);
    meter_watch(&run->meter);
    meter_describe_host(run->arena, &run->report);
    if (chdir("/") < 0) /* the bundle must stay free to be unmounted */
        log_warning("cannot leave the bundle");
    log_connect();

    /* run->dir stays open for its lock. Without a report directory, the last checkpoint waits for a sweep. */
    keeper->run->lock = run->dir;
    keeper->sandbox = (struct sandbox){.run = dir_open(run->dir, "."),
                                       .reports = store_open(run->report_dir, run->report_mode, &error),
                                       .runs = dir_open(run->dir, ".."),
                                       .cgroup = run->meter.sources.items->directory};
    if (sandbox_enter(&keeper->sandbox, &error) < 0) {
        log_warning("%s", error.message);
        *PUSH(run->arena, &run->report.notes) = arena_strdup(run->arena, error.message);
    }
    run->dir = keeper->sandbox.run;
    malloc_trim(0);
}

static void take_reading(struct keeper *keeper)
{
    struct run *run = keeper->run;

    meter_read(&run->meter, NULL);
    meter_update(&run->meter, &run->report, monotonic_ns() - run->started_ns);
}

static void save_checkpoint(struct keeper *keeper)
{
    struct error error;
    bool failed = run_save_checkpoint(keeper->run, &error) < 0;

    if (failed && !keeper->checkpoint_failed)
        log_warning("%s", error.message);
    keeper->checkpoint_failed = failed;
}

/* A young run is read at every step of its timeline, which gives even a short one a shape. */
static uint64_t next_checkpoint(const struct keeper *keeper)
{
    uint64_t elapsed = keeper->run->report.duration_ns;
    uint64_t interval = MIN(timeline_step(elapsed + 1), keeper->start->config->checkpoint_ns);

    return keeper->run->started_ns + (elapsed / interval + 1) * interval;
}

/* Returns why the run ends before its container, or NULL. */
static const char *watch(struct keeper *keeper)
{
    const char *cut_short = "processes were still in its cgroup after the first one had ended";
    int first_process = keeper->start->pidfd;
    uint64_t give_up = UINT64_MAX, pause = MILLISECOND;

    for (;;) {
        struct pollfd waits[] = {{keeper->signals, POLLIN, 0}, {first_process, POLLIN, 0}};
        struct signalfd_siginfo received = {0};
        uint64_t due = next_checkpoint(keeper);

        /* v1 cannot announce that a cgroup is empty, and v2 does so late: once the first process is dead, look. */
        poll(waits, LENGTH(waits), milliseconds_until(first_process < 0 ? MIN(due, monotonic_ns() + pause) : due));
        if (waits[0].revents && read(keeper->signals, &received, sizeof received) < 0)
            continue;
        /* The keeper's own write to a closed channel is nobody's wish that it stop. */
        if (received.ssi_signo == SIGPIPE && received.ssi_pid == (uint32_t)getpid())
            continue;
        uint64_t now = monotonic_ns();
        if (waits[1].revents) {
            first_process = -1;
            /* Bounded, because the engine may wait for the keeper before it kills what is left. */
            give_up = now + MAX(keeper->start->config->linger_ns, EXIT_LAG);
        }
        if (received.ssi_signo && received.ssi_signo != SIGUSR1) {
            if (first_process >= 0)
                return "its keeper was told to stop while the container still ran";
            give_up = MIN(give_up, now + EXIT_LAG);
        }
        if (first_process < 0 && meter_is_empty(&keeper->run->meter))
            return NULL;
        if (now >= give_up)
            return cut_short;
        if (first_process < 0)
            pause = MIN(pause * 2, EXIT_LAG / 2);
        if (received.ssi_signo == SIGUSR1 || now >= due) {
            take_reading(keeper);
            save_checkpoint(keeper);
        }
    }
}

void keeper_run(struct start *start)
{
    struct keeper keeper = {.start = start, .run = &start->run};
    struct run *run = &start->run;
    struct error error;

    set_up(&keeper);
    const char *partial_because = watch(&keeper);
    take_reading(&keeper);
    run->report.ended = MAX(clock_ns(CLOCK_REALTIME), run->report.started);
    run_conclude(run, partial_because);

    /* If the report cannot be written, or the keeper dies on the way, whoever finishes the run finds the counts here.
     */
    save_checkpoint(&keeper);
    if (store_save(keeper.sandbox.reports, &run->report, run->report_mode, &error) < 0) {
        log_warning("%s: %s; the counts stay in %s for \"oci-perf sweep\"", run->report_dir, error.message, run->path);
        return;
    }
    unlinkat(run->dir, RUN_START_FILE, 0);
    unlinkat(run->dir, RUN_CHECKPOINT_FILE, 0);
    unlinkat(keeper.sandbox.runs, run->name, AT_REMOVEDIR);
}
