#include "stacks/long_waits.h"

#include "base/clock.h"

/* A shorter wait for another thread may be for a runtime's internal lock, such as Python's global one. */
#define LONG_HAND_OVER (10 * MILLISECOND)
enum { LEAST_POLLS = 3, MOST_HELPERS_SEARCHED = 256, MOST_SLEEPS_SEARCHED = 16 };

static uint64_t length_ns(const struct sleep *sleep)
{
    return sleep->end_ns - sleep->start_ns;
}

/* Whether the thread hardly ran between `sleep` and its next sleep, although it may have waited for a CPU. */
static bool follows_at_once(const struct thread_history *thread, const struct sleep *sleep)
{
    return sleep[1].start_ns - sleep->end_ns < MAX(MILLISECOND, length_ns(sleep) / 10) ||
           COUNT_BEFORE(thread->cpu_samples, .time_ns, sleep[1].start_ns) ==
               COUNT_BEFORE(thread->cpu_samples, .time_ns, sleep->end_ns);
}

static bool is_hand_over(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *sleep)
{
    const struct sleep_site *site = sleep_site_of(sites, sleep->stack);

    return site->call == CALL_FUTEX && sleep->waker && sleep_role_of(thread, sleep, site) != ROLE_CAUSE;
}

/*
 * A thread that joins several threads in turn has waited for the last one all that time, since it gave that one its
 * work.
 */
static uint64_t start_of_joins(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *last,
                               uint64_t from_ns)
{
    const struct sleep *first = last;

    from_ns = MAX(from_ns, last->waker->started_ns);
    for (const struct sleep *earlier; first->start_ns > from_ns && (earlier = previous_sleep(thread, first));
         first = earlier)
        if (!follows_at_once(thread, earlier) || earlier->waker == last->waker || !is_hand_over(sites, thread, earlier))
            break;

    uint64_t start_ns = MAX(first->start_ns, from_ns);
    for (const struct sleep *own = first == last ? NULL : sleep_before(last->waker, last->end_ns);
         own && own->end_ns > start_ns; own = previous_sleep(last->waker, own))
        if (own->waker == thread)
            start_ns = own->end_ns;
    return MIN(start_ns, last->start_ns);
}

static bool is_attempt(const struct sleep *sleep, const struct sleep *last)
{
    return sleep_may_have_timed_out(sleep) && last->stack && sleep->stack == last->stack;
}

/* A JVM's locks, waits with a timeout in a loop, and event loops with a ticker time out several times before a wake. */
uint64_t start_of_wait(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *sleep,
                       uint64_t from_ns)
{
    const struct sleep_site *site = sleep_site_of(sites, sleep->stack);
    const struct sleep *first = sleep;

    if (site->call != CALL_FUTEX && (site->call != CALL_POLL || sleep_role_of(thread, sleep, site) != ROLE_HAND_OVER))
        return sleep->start_ns;
    for (const struct sleep *earlier; first->start_ns > from_ns && (earlier = previous_sleep(thread, first));
         first = earlier)
        if (!is_attempt(earlier, sleep) || !follows_at_once(thread, earlier))
            break;
    if (is_hand_over(sites, thread, sleep) && length_ns(sleep) >= LONG_HAND_OVER)
        return MIN(first->start_ns, start_of_joins(sites, thread, sleep, from_ns));
    return first->start_ns;
}

/*
 * Whether `helper` ended between those times, or came to the end of a long wait that was not
 * for a timer or a thread.
 */
static bool has_finished(struct sleep_sites *sites, const struct thread_history *helper, uint64_t from_ns,
                         uint64_t to_ns)
{
    const struct sleep *sleep = sleep_before(helper, to_ns);

    if (helper->ended_ns <= to_ns)
        return helper->ended_ns >= from_ns;
    for (size_t i = 0; sleep && sleep->end_ns >= from_ns && i < MOST_SLEEPS_SEARCHED;
         i++, sleep = previous_sleep(helper, sleep)) {
        enum sleep_kind kind = sleep_kind_of(sleep, sleep_site_of(sites, sleep->stack));

        if (sleep->end_ns <= to_ns && kind != SLEEP_TIMER && kind != SLEEP_LOCK && kind != SLEEP_OTHER &&
            length_ns(sleep) > to_ns - from_ns)
            return true;
    }
    return false;
}

/*
 * Whether `helper` worked on a CPU until between those times, and then waited for more work,
 * as a pool's thread does.
 */
static bool has_become_idle(struct sleep_sites *sites, const struct thread_history *helper, uint64_t from_ns,
                            uint64_t to_ns)
{
    const struct sleep *idle = sleep_before(helper, to_ns), *before = previous_sleep(helper, idle);

    return idle && idle->start_ns >= from_ns && idle->end_ns > to_ns && !sleep_has_timed_out(idle) &&
           sleep_site_of(sites, idle->stack)->call == CALL_FUTEX &&
           idle->start_ns - (before ? before->end_ns : helper->started_ns) > to_ns - from_ns;
}

struct polling polling_until(struct sleep_sites *sites, const struct thread_history *thread, const struct sleep *last,
                             uint64_t from_ns)
{
    /* The thread looks at the result a little after its sleep, and may first have to take a runtime's lock. */
    uint64_t earliest_ns = excess(last->start_ns, length_ns(last) / 2),
             latest_ns = last->end_ns + MIN(length_ns(last), LONG_HAND_OVER);
    struct polling polling = {NULL, last->start_ns};
    size_t polls = 1;

    for (size_t i = thread->helpers.count; i > excess(thread->helpers.count, MOST_HELPERS_SEARCHED) && !polling.polled;
         i--) {
        const struct thread_history *helper = thread->helpers.items[i - 1];
        /* A thread that ends only after the sleep may have been killed by the process's exit. */
        bool is_killed = helper->ended_ns > last->end_ns && helper->ended_ns <= latest_ns;

        if (helper->started_ns < last->start_ns &&
            (has_finished(sites, helper, earliest_ns, is_killed ? last->end_ns : latest_ns) ||
             has_become_idle(sites, helper, earliest_ns, last->end_ns)))
            polling.polled = helper;
    }
    for (const struct sleep *sleep = previous_sleep(thread, last);
         polling.polled && sleep && polling.start_ns > MAX(from_ns, polling.polled->started_ns);
         sleep = previous_sleep(thread, sleep)) {
        bool is_runtimes_lock =
            sleep_site_of(sites, sleep->stack)->call == CALL_FUTEX && length_ns(sleep) < LONG_HAND_OVER;

        if (!follows_at_once(thread, sleep) || (!is_attempt(sleep, last) && !is_runtimes_lock))
            break;
        polls += is_attempt(sleep, last);
        polling.start_ns = sleep->start_ns;
    }
    return polls >= LEAST_POLLS ? polling : (struct polling){0};
}
