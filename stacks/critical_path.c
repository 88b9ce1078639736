#include "stacks/critical_path.h"

#include "base/clock.h"
#include "stacks/sleep_rows.h"
#include "stacks/sleep_site.h"

/*
 * A shorter wait for another thread may be for a runtime's internal lock, which says nothing
 * of who holds the job up.
 */
#define LONG_HAND_OVER (10 * MILLISECOND)
enum { DEEPEST_CHAIN = 64, LEAST_POLLS = 3, MOST_REPLIES_SEARCHED = 64 };

struct path {
    struct arena *arena;
    const struct history *history;
    struct hash_map sites; /* by stack */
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
    void **slot = hash_map_slot(&path->sites, &stack, sizeof stack);

    if (!*slot) {
        const struct sleep_site site = sleep_site_of(path->history->store, stack);

        *slot = arena_copy(path->arena, &site, 1, sizeof site);
    }
    return *slot;
}

/* How many items of a list that is sorted by the time `member` come before `time_ns`. */
#define COUNT_BEFORE(list, member, time_ns)                                                                            \
    ({                                                                                                                 \
        size_t low_ = 0, high_ = (list).count;                                                                         \
        while (low_ < high_) {                                                                                         \
            size_t middle_ = (low_ + high_) / 2;                                                                       \
            if ((list).items[middle_] member < (time_ns))                                                              \
                low_ = middle_ + 1;                                                                                    \
            else                                                                                                       \
                high_ = middle_;                                                                                       \
        }                                                                                                              \
        low_;                                                                                                          \
    })

/* The thread's last sleep that starts before `time_ns`; or NULL. */
static const struct sleep *sleep_before(const struct thread_history *thread, uint64_t time_ns)
{
    size_t count = COUNT_BEFORE(thread->sleeps, .start_ns, time_ns);

    return count ? &thread->sleeps.items[count - 1] : NULL;
}

static const struct sleep *previous_sleep(const struct thread_history *thread, const struct sleep *sleep)
{
    return sleep && sleep > thread->sleeps.items ? sleep - 1 : NULL;
}

/* Whether the thread hardly ran between `sleep` and its next sleep, although it may have waited for a CPU. */
static bool follows_at_once(const struct thread_history *thread, const struct sleep *sleep)
{
    return sleep[1].start_ns - sleep->end_ns < MILLISECOND ||
           COUNT_BEFORE(thread->cpu_samples, .time_ns, sleep[1].start_ns) ==
               COUNT_BEFORE(thread->cpu_samples, .time_ns, sleep->end_ns);
}

static bool has_timed_out(const struct sleep *sleep)
{
    return sleep->end_ns != NEVER && sleep->context == WOKEN_BY_TIMER;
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
static struct wait wait_for_reply(struct path *path, const struct network_reply *reply, struct wait wait)
{
    bool is_event_loop = site_of(path, reply->sleep_stack)->call == CALL_POLL && reply->request_stack;

    return (struct wait){SLEEP_NETWORK, reply->peer,
                         (is_event_loop ? site_of(path, reply->request_stack)->function : NULL) ?: wait.function,
                         wait.thread};
}

/* An event loop with an interval timer is woken by that timer again and again while it waits for a reply. */
static const struct network_reply *awaited_reply(struct path *path, const struct thread_history *thread,
                                                 struct interval interval)
{
    const struct history *history = path->history;
    size_t first = COUNT_BEFORE(history->replies, ->reply_ns, interval.to_ns);

    for (size_t i = first; i < MIN(history->replies.count, first + MOST_REPLIES_SEARCHED); i++) {
        const struct network_reply *reply = history->replies.items[i];

        if (reply->pid == thread->pid && reply->request_ns < (interval.from_ns + interval.to_ns) / 2 &&
            site_of(path, reply->sleep_stack)->call == CALL_POLL)
            return reply;
    }
    return NULL;
}

static enum sleep_kind kind_of(const struct sleep *sleep, const struct sleep_site *site)
{
    static const enum sleep_kind by_call[] = {
        [CALL_UNKNOWN] = SLEEP_OTHER,  [CALL_SLEEP] = SLEEP_TIMER, [CALL_FUTEX] = SLEEP_LOCK,
        [CALL_FILE_LOCK] = SLEEP_LOCK, [CALL_POLL] = SLEEP_OTHER,  [CALL_SOCKET] = SLEEP_NETWORK,
        [CALL_PIPE] = SLEEP_PIPE,      [CALL_CHILD] = SLEEP_CHILD, [CALL_DISK] = SLEEP_DISK};
    bool is_socket_call = site->call == CALL_POLL || site->call == CALL_SOCKET;

    if (sleep->waits_for_io || site->call == CALL_DISK)
        return SLEEP_DISK;
    if (site->is_lock && site->call != CALL_SLEEP)
        return SLEEP_LOCK;
    if (has_timed_out(sleep))
        return site->call == CALL_SOCKET ? SLEEP_NETWORK : SLEEP_TIMER;
    /* Between the container's own processes, a Unix socket serves as a pipe. */
    if (sleep->context == WOKEN_BY_NETWORK || (is_socket_call && sleep->reply && !sleep->waker))
        return SLEEP_NETWORK;
    return is_socket_call && sleep->waker && (sleep->reply || site->call == CALL_SOCKET) ? SLEEP_PIPE
                                                                                         : by_call[site->call];
}

/* Whether the thread waited for the waker's result, as in a join, a future or an event loop, and not for a lock. */
static bool is_hand_over(const struct sleep *sleep, const struct sleep_site *site)
{
    enum sleep_kind kind = kind_of(sleep, site);

    if (kind == SLEEP_LOCK)
        return !site->is_lock && (site->is_hand_over || sleep->waker_exits);
    return kind == SLEEP_OTHER && sleep->waker;
}

static void explain_sleep(struct path *path, const struct thread_history *thread, const struct sleep *sleep,
                          struct interval interval, struct waiter waiter)
{
    const struct sleep_site *site = site_of(path, sleep->stack);
    struct wait wait = {kind_of(sleep, site), NULL, sleep->is_caller_unsure ? NULL : site->function, thread->name};
    const struct network_reply *reply = wait.kind == SLEEP_NETWORK ? sleep->reply : NULL;

    if (wait.kind == SLEEP_TIMER && site->call == CALL_POLL)
        reply = awaited_reply(path, thread, interval);
    if (reply)
        wait = wait_for_reply(path, reply, wait);

    bool may_follow =
        sleep->waker && waiter.depth < DEEPEST_CHAIN && wait.kind != SLEEP_TIMER && wait.kind != SLEEP_DISK;
    bool is_cause = (wait.kind == SLEEP_LOCK || wait.kind == SLEEP_NETWORK) && !is_hand_over(sleep, site);
    if (!may_follow || (is_cause && waiter.takes_all)) {
        if (wait.kind == SLEEP_LOCK && !is_cause)
            wait.kind = SLEEP_OTHER;
        add_wait(path, &wait, interval, waiter);
        return;
    }
    if (!waiter.takes_all && !is_hand_over(sleep, site))
        waiter = (struct waiter){&wait, is_cause, waiter.depth};
    waiter.depth++;
    explain_thread(path, sleep->waker, interval, waiter);
}

/*
 * A thread that joins several threads in turn has waited all that time for the last one, back to when it gave that one
 * its work. Returns the start of that wait.
 */
static uint64_t start_of_joins(struct path *path, const struct thread_history *thread, const struct sleep *last,
                               uint64_t from_ns)
{
    const struct sleep *first = last;

    from_ns = MAX(from_ns, last->waker->started_ns);
    for (const struct sleep *earlier; first->start_ns > from_ns && (earlier = previous_sleep(thread, first));
         first = earlier)
        if (!follows_at_once(thread, earlier) || !earlier->waker || earlier->waker == last->waker ||
            !is_hand_over(earlier, site_of(path, earlier->stack)))
            break;

    uint64_t start_ns = MAX(first->start_ns, from_ns);
    for (const struct sleep *own = first == last ? NULL : sleep_before(last->waker, last->end_ns);
         own && own->end_ns > start_ns; own = previous_sleep(last->waker, own))
        if (own->waker == thread)
            start_ns = own->end_ns;
    return MIN(start_ns, last->start_ns);
}

/* The first of the sleeps that lead up to `last` from the same stack and that each timed out; or `last` itself. */
static const struct sleep *first_attempt(const struct thread_history *thread, const struct sleep *last,
                                         uint64_t from_ns)
{
    const struct sleep *first = last;

    for (const struct sleep *earlier; first->start_ns > from_ns && (earlier = previous_sleep(thread, first));
         first = earlier)
        if (!has_timed_out(earlier) || !last->stack || earlier->stack != last->stack ||
            !follows_at_once(thread, earlier))
            break;
    return first;
}

/* Whether `helper` ended, or finished its work and became idle, during `poll`. */
static bool finished_during(struct path *path, const struct thread_history *helper, const struct sleep *poll)
{
    const struct sleep *idle = sleep_before(helper, poll->end_ns), *work = previous_sleep(helper, idle);

    if (helper->ended_ns >= poll->start_ns && helper->ended_ns <= poll->end_ns)
        return true;
    return idle && work && idle->start_ns >= poll->start_ns && idle->end_ns > poll->end_ns && !has_timed_out(idle) &&
           !has_timed_out(work) && site_of(path, idle->stack)->call == CALL_FUTEX &&
           site_of(path, work->stack)->call != CALL_FUTEX;
}

/* A thread that polls for another thread's result is not woken by it. It stops polling right after the other's end. */
static const struct thread_history *polled_thread(struct path *path, const struct thread_history *thread,
                                                  const struct sleep *last)
{
    for (size_t i = 0; i < MIN(thread->helper_count, LENGTH(thread->helpers)); i++)
        if (finished_during(path, thread->helpers[i], last))
            return thread->helpers[i];
    return NULL;
}

/*
 * Explains `sleep` up to `interval.to_ns`, with any earlier sleeps of the same wait. Returns
 * from when it has done so.
 */
static uint64_t explain_wait(struct path *path, const struct thread_history *thread, const struct sleep *sleep,
                             struct interval interval, struct waiter waiter)
{
    const struct sleep_site *site = site_of(path, sleep->stack);
    bool is_last_attempt = sleep + 1 == thread->sleeps.items + thread->sleeps.count || sleep[1].stack != sleep->stack ||
                           !follows_at_once(thread, sleep);
    uint64_t start_ns = sleep->start_ns;

    if (has_timed_out(sleep) && is_last_attempt && waiter.depth < DEEPEST_CHAIN) {
        const struct sleep *first = first_attempt(thread, sleep, interval.from_ns);
        const struct thread_history *polled =
            sleep - first + 1 >= LEAST_POLLS ? polled_thread(path, thread, sleep) : NULL;

        if (polled) {
            interval.from_ns = MAX(MAX(interval.from_ns, first->start_ns), MIN(polled->started_ns, sleep->start_ns));
            interval.to_ns = MAX(MIN(interval.to_ns, polled->ended_ns), interval.from_ns);
            waiter.depth++;
            explain_thread(path, polled, interval, waiter);
            return interval.from_ns;
        }
    }
    if (sleep->waker && site->call == CALL_FUTEX) {
        /* A JVM's locks, and waits with a timeout in a loop, time out several times before they are woken. */
        start_ns = first_attempt(thread, sleep, interval.from_ns)->start_ns;
        if (is_hand_over(sleep, site) && sleep->end_ns - sleep->start_ns >= LONG_HAND_OVER)
            start_ns = MIN(start_ns, start_of_joins(path, thread, sleep, interval.from_ns));
    }
    interval.from_ns = MAX(interval.from_ns, start_ns);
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

void critical_path_add_rows(struct arena *arena, const struct history *history, const struct thread_history *thread,
                            uint64_t from_ns, uint64_t to_ns, struct table *sleeps)
{
    struct path path = {arena, history, HASH_MAP(arena), SLEEP_ROWS(arena)};

    explain_thread(&path, thread, (struct interval){from_ns, to_ns}, (struct waiter){0});
    sleep_rows_finish(&path.rows, sleeps);
}
