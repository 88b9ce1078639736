#include "stacks/thread_histories.h"

#include "base/clock.h"

#include <arpa/inet.h>

/*
 * A sleep without a stack of its own has an unsure caller if it is this much longer than the
 * sleep that had the stack.
 */
enum { UNSURE_FACTOR = 10 };
#define UNSURE_ALLOWANCE (2 * MILLISECOND)

struct site {
    const struct stored_stack *stack;
    uint64_t slept_ns; /* how long the sleep with that stack lasted */
};

static struct thread_history *add_thread(struct thread_histories *history, pid_t tid)
{
    struct arena *arena = history->store->arena;
    struct thread_history *thread = *PUSH(arena, &history->threads) = NEW(arena, struct thread_history, 1);

    thread->tid = tid;
    thread->ended_ns = NEVER;
    return *hash_map_slot(&history->by_id, &tid, sizeof tid) = thread;
}

struct thread_history *history_thread(struct thread_histories *history, pid_t tid)
{
    return hash_map_get(&history->by_id, &tid, sizeof tid) ?: add_thread(history, tid);
}

static void note_woken(struct thread_histories *history, struct thread_history *thread, struct thread_history *woken)
{
    enum { MOST_HELPERS = 16 };

    if (thread->helpers.count >= MOST_HELPERS)
        return;
    each (helper, thread->helpers)
        if (*helper == woken)
            return;
    *PUSH(history->store->arena, &thread->helpers) = woken;
}

static struct sleep *open_sleep(const struct thread_history *thread)
{
    struct sleep *last = thread->sleeps.count ? &thread->sleeps.items[thread->sleeps.count - 1] : NULL;

    return last && last->end_ns == NEVER ? last : NULL;
}

static void end_sleep(struct thread_history *thread, struct sleep *sleep, uint64_t time_ns)
{
    sleep->end_ns = time_ns;
    if (sleep->has_own_stack)
        thread->site->slept_ns = time_ns - sleep->start_ns;
    else if (thread->site)
        sleep->is_caller_unsure = time_ns - sleep->start_ns > UNSURE_FACTOR * thread->site->slept_ns + UNSURE_ALLOWANCE;
}

/*
 * The thread was running at `time_ns`, so this ends any sleep for which no wake has come. A thread that is woken while
 * it is going to sleep has its wake before its sleep, and that sleep took no time. Otherwise the kernel did not run the
 * BPF program for the wake.
 */
static void note_running(struct thread_history *thread, uint64_t time_ns)
{
    struct sleep *sleep = open_sleep(thread);

    if (!sleep)
        return;
    if (thread->is_woken_early) {
        thread->is_woken_early = false;
        sleep->end_ns = sleep->start_ns;
        return;
    }
    sleep->is_wake_missed = true;
    end_sleep(thread, sleep, time_ns);
}

void history_fork(struct thread_histories *history, pid_t tid, pid_t creator, uint64_t time_ns)
{
    struct thread_history *parent = history_thread(history, creator), *thread = add_thread(history, tid);

    thread->started_ns = time_ns;
    thread->creator = parent;
    *PUSH(history->store->arena, &parent->helpers) = thread;
}

void history_exit(struct thread_histories *history, pid_t tid, uint64_t time_ns)
{
    struct thread_history *thread = history_thread(history, tid);

    note_running(thread, time_ns);
    thread->ended_ns = time_ns;
}

void history_cpu_sample(struct thread_histories *history, pid_t tid, struct timed_stack sample)
{
    struct thread_history *thread = history_thread(history, tid);

    /* A sample may come between a thread's event and the switch that follows it. */
    if (open_sleep(thread) && sample.time_ns - open_sleep(thread)->start_ns > MILLISECOND)
        note_running(thread, sample.time_ns);
    *PUSH(history->store->arena, &thread->cpu_samples) = sample;
    history->size++;
}

static struct site *site_of(struct thread_histories *history, uint64_t hash, const struct stored_stack *stack)
{
    if (!stack)
        return hash_map_get(&history->sites, &hash, sizeof hash);

    void **slot = hash_map_slot(&history->sites, &hash, sizeof hash);
    struct site *site = *slot = *slot ?: NEW(history->store->arena, struct site, 1);
    site->stack = stack;
    return site;
}

/* The kernel gives a client a port from 32768 up, and a server usually chooses one below. */
static bool is_client(const struct socket_peer *peer)
{
    enum { FIRST_EPHEMERAL_PORT = 32768 };

    return peer->family != AF_UNIX && ntohs(peer->port) >= FIRST_EPHEMERAL_PORT &&
           peer->own_port < FIRST_EPHEMERAL_PORT;
}

/* "10.0.0.7:5432" or "[fd00::7]:5432"; NULL for a socket that has no one peer. */
static const char *peer_shown(struct stack_store *store, const struct socket_peer *peer)
{
    SCOPED_ARENA(scratch);
    static const uint8_t mapped_prefix[12] = {[10] = 0xff, 0xff};
    bool is_mapped = peer->family == AF_INET6 && memcmp(peer->address, mapped_prefix, sizeof mapped_prefix) == 0;
    int family = is_mapped ? AF_INET : peer->family;
    char address[INET6_ADDRSTRLEN];

    if (family == AF_UNIX)
        return stack_store_name(store, "a Unix socket");
    if (is_client(peer))
        return stack_store_name(store, "a client's connection");
    if (!peer->port ||
        !inet_ntop(family, peer->address + (is_mapped ? sizeof mapped_prefix : 0), address, sizeof address))
        return NULL;
    return stack_store_name(
        store, arena_printf(&scratch, family == AF_INET ? "%s:%u" : "[%s]:%u", address, ntohs(peer->port)));
}

/* What a server sends to its client is no request, so a server's wait is charged neither to that nor to its timers. */
static const struct network_reply *add_reply(struct thread_histories *history, const struct thread_history *thread,
                                             const struct sleep_event *event, struct timed_stack sleep_end)
{
    struct arena *arena = history->store->arena;
    const struct site *site = is_client(&event->peer) ? NULL : site_of(history, event->site, NULL);
    const struct network_reply fresh = {peer_shown(history->store, &event->peer),
                                        is_client(&event->peer) ? 0 : event->request_ns,
                                        sleep_end.time_ns,
                                        site ? site->stack : NULL,
                                        sleep_end.stack,
                                        thread};
    const struct network_reply *reply = arena_copy(arena, &fresh, 1, sizeof fresh);

    if (reply->request_ns)
        *PUSH(arena, &history->replies) = reply;
    history->size++;
    return reply;
}

static void add_wake(struct thread_histories *history, struct thread_history *thread, const struct sleep_event *event,
                     uint64_t time_ns)
{
    /* The thread was asleep when the recording began. */
    if (!thread->sleeps.count && !thread->started_ns && !thread->cpu_samples.count)
        PUSH(history->store->arena, &thread->sleeps)->end_ns = NEVER;

    struct sleep *sleep = open_sleep(thread);
    thread->is_woken_early = !sleep;
    if (!sleep)
        return;
    end_sleep(thread, sleep, time_ns);
    sleep->context = event->context;
    sleep->waker_exits = event->waker_exits;
    if (event->waker && event->waker != event->thread) {
        sleep->waker = history_thread(history, (pid_t)event->waker);
        note_woken(history, sleep->waker, thread);
    }
    if (event->peer.family)
        sleep->reply = add_reply(history, thread, event, (struct timed_stack){time_ns, sleep->stack});
}

void history_add_event(struct thread_histories *history, const struct sleep_event *event, struct timed_stack at)
{
    if (event->type == EVENT_SEND) {
        site_of(history, event->site, at.stack);
        return;
    }

    struct thread_history *thread = history_thread(history, (pid_t)event->thread);
    /* If the thread sleeps, the wake that follows says the same. */
    if (event->type == EVENT_REPLY) {
        if (!open_sleep(thread))
            add_reply(history, thread, event, at);
        return;
    }
    if (event->type == EVENT_WAKE) {
        add_wake(history, thread, event, at.time_ns);
        return;
    }
    note_running(thread, at.time_ns);
    thread->site = site_of(history, event->site, at.stack);
    *PUSH(history->store->arena, &thread->sleeps) = (struct sleep){
        at.time_ns,
        NEVER,
        thread->site ? thread->site->stack : NULL,
        .asked_peer = event->peer.family && !is_client(&event->peer) ? peer_shown(history->store, &event->peer) : NULL,
        .has_asked = event->peer.family && !is_client(&event->peer),
        .waits_for_io = event->waits_for_io,
        .has_own_stack = at.stack};
    history->size++;
}

const struct sleep *sleep_before(const struct thread_history *thread, uint64_t time_ns)
{
    size_t count = COUNT_BEFORE(thread->sleeps, .start_ns, time_ns);

    return count ? &thread->sleeps.items[count - 1] : NULL;
}

const struct sleep *previous_sleep(const struct thread_history *thread, const struct sleep *sleep)
{
    return sleep && sleep > thread->sleeps.items ? sleep - 1 : NULL;
}
