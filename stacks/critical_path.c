#include "stacks/critical_path.h"

#include "stacks/long_waits.h"
#include "stacks/sleep_rows.h"

enum { DEEPEST_CHAIN = 64, MOST_REPLIES_SEARCHED = 64 };

struct path {
    const struct thread_histories *history;
    struct sleep_sites sites;
    struct sleep_rows rows;
};

struct interval {
    uint64_t from_ns, to_ns;
};

/* The wait of another thread that the present thread's time explains. */
struct waiter {
    const struct wait *wait; /* NULL if no thread waits, or only for this one's result */
    bool takes_all;          /* the time is that wait's even if this thread sleeps; else only if this thread runs */
    unsigned depth;
};

static void explain_thread(struct path *path, const struct thread_history *thread, struct interval interval,
                           struct waiter waiter);

static const struct sleep_site *site_of(struct path *path, const struct stored_stack *stack)
{
    return sleep_site_of(&path->sites, stack);
}

static void add_running(struct path *path, const struct thread_history *thread, struct interval interval,
                        struct waiter waiter)
{
    if (!waiter.wait || interval.from_ns >= interval.to_ns)
        return;

    struct sleep_row *row = sleep_rows_add_running(&path->rows, waiter.wait, interval.to_ns - interval.from_ns);
    for (size_t i = COUNT_BEFORE(thread->cpu_samples, .time_ns, interval.from_ns);
         i < thread->cpu_samples.count && thread->cpu_samples.items[i].time_ns < interval.to_ns; i++)
        sleep_rows_add_sample(&path->rows, row, site_of(path, thread->cpu_samples.items[i].stack)->function);
}

static void add_wait(struct path *path, const struct wait *wait, struct interval interval, struct waiter waiter)
{
    if (interval.from_ns < interval.to_ns)
        sleep_rows_add(&path->rows, waiter.takes_all ? waiter.wait : wait, waiter.takes_all ? wait : NULL,
                       interval.to_ns - interval.from_ns);
}

/* An event loop sleeps in its library, so the function that sent the request says more. */
static struct wait wait_for_reply(struct path *path, const struct network_reply *reply, const struct sleep_site *site,
                                  struct wait wait)
{
    const char *sender = site->call == CALL_POLL ? site_of(path, reply->request_stack)->function : NULL;

    return (struct wait){SLEEP_NETWORK, reply->peer, sender ?: wait.function, wait.thread};
}

/*
 * An event loop with an interval timer is woken by that timer again and again while it waits for a reply. Go's event
 * loop moves from thread to thread.
 */
static const struct network_reply *awaited_reply(struct path *path, const struct thread_history *thread,
                                                 struct interval interval)
{
    const struct thread_histories *history = path->history;
    size_t first = COUNT_BEFORE(history->replies, ->reply_ns, interval.to_ns);

    for (size_t i = first; i < MIN(history->replies.count, first + MOST_REPLIES_SEARCHED); i++) {
        const struct network_reply *reply = history->replies.items[i];
        const struct sleep_site *woken = site_of(path, reply->sleep_stack);
        bool is_same_loop = reply->thread == thread ||
                            (reply->thread->pid == thread->pid && woken->call == CALL_POLL && !woken->is_plain_poll);

        if (is_same_loop && reply->request_ns < (interval.from_ns + interval.to_ns) / 2)
            return reply;
    }
    return NULL;
}

static struct wait wait_of(struct path *path, const struct thread_history *thread, const struct sleep *sleep,
                           struct interval interval)
{
    const struct sleep_site *site = site_of(path, sleep->stack);
    struct wait wait = {sleep_kind_of(sleep, site), NULL, sleep->is_caller_unsure ? NULL : site->function,
                        sleep->stack ? sleep->stack->thread : thread->name};
    const struct network_reply *reply = NULL;

    if (wait.kind == SLEEP_NETWORK) {
        wait.peer = sleep->asked_peer;
        reply = sleep->reply;
    } else if ((wait.kind == SLEEP_TIMER || (wait.kind == SLEEP_OTHER && sleep->is_wake_missed)) &&
               site->call == CALL_POLL) {
        reply = awaited_reply(path, thread, interval);
    } else if (wait.kind == SLEEP_LOCK && sleep_role_of(thread, sleep, site) != ROLE_CAUSE) {
        wait.kind = SLEEP_OTHER;
    }
    return reply ? wait_for_reply(path, reply, site, wait) : wait;
}

static void explain_sleep(struct path *path, const struct thread_history *thread, const struct sleep *sleep,
                          struct interval interval, struct waiter waiter)
{
    const struct wait wait = wait_of(path, thread, sleep, interval);
    enum sleep_role role = sleep_role_of(thread, sleep, site_of(path, sleep->stack));
    bool may_follow =
        sleep->waker && waiter.depth < DEEPEST_CHAIN && wait.kind != SLEEP_TIMER && wait.kind != SLEEP_DISK;

    if (!may_follow || (role == ROLE_CAUSE && waiter.takes_all)) {
        add_wait(path, &wait, interval, waiter);
        return;
    }
    if (!waiter.takes_all && role != ROLE_HAND_OVER)
        waiter = (struct waiter){&wait, role == ROLE_CAUSE, waiter.depth};
    waiter.depth++;
    explain_thread(path, sleep->waker, interval, waiter);
}

/* Explains `sleep` up to `interval.to_ns`, with any earlier sleeps of the same wait. Returns when that wait began. */
static uint64_t explain_wait(struct path *path, const struct thread_history *thread, const struct sleep *sleep,
                             struct interval interval, struct waiter waiter)
{
    const struct polling polling = sleep_may_have_timed_out(sleep) && waiter.depth < DEEPEST_CHAIN
                                       ? polling_until(&path->sites, thread, sleep, interval.from_ns)
                                       : (struct polling){0};

    if (polling.polled) {
        interval.from_ns = MAX(MAX(interval.from_ns, polling.start_ns), polling.polled->started_ns);
        interval.to_ns = MAX(MIN(interval.to_ns, polling.polled->ended_ns), interval.from_ns);
        waiter.depth++;
        explain_thread(path, polling.polled, interval, waiter);
        return interval.from_ns;
    }
    interval.from_ns = MAX(interval.from_ns, sleep->waker ? start_of_wait(&path->sites, thread, sleep, interval.from_ns)
                                                          : sleep->start_ns);
    explain_sleep(path, thread, sleep, interval, waiter);
    return interval.from_ns;
}

static void explain_thread(struct path *path, const struct thread_history *thread, struct interval interval,
                           struct waiter waiter)
{
    while (thread && interval.to_ns > interval.from_ns) {
        const struct sleep *sleep = sleep_before(thread, interval.to_ns);
        uint64_t awake_ns = MIN(MAX(sleep ? sleep->end_ns : thread->started_ns, interval.from_ns), interval.to_ns);

        add_running(path, thread, (struct interval){awake_ns, interval.to_ns}, waiter);
        interval.to_ns = awake_ns;
        if (!sleep)
            thread = thread->creator;
        else if (interval.to_ns > interval.from_ns)
            interval.to_ns = explain_wait(path, thread, sleep, interval, waiter);
    }
}

void critical_path_add_rows(struct arena *arena, const struct thread_histories *history,
                            const struct thread_history *thread, uint64_t from_ns, uint64_t to_ns, struct table *sleeps)
{
    struct path path = {history, SLEEP_SITES(arena, history->store), SLEEP_ROWS(arena)};

    explain_thread(&path, thread, (struct interval){from_ns, to_ns}, (struct waiter){0});
    sleep_rows_finish(&path.rows, sleeps);
}
