#include "stacks/sleep_kind.h"

enum sleep_kind sleep_kind_of(const struct sleep *sleep, const struct sleep_site *site)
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
    if (sleep_has_timed_out(sleep))
        return site->call == CALL_SOCKET || (site->is_plain_poll && sleep->has_asked) ? SLEEP_NETWORK : SLEEP_TIMER;
    /* Between the container's own processes, a Unix socket serves as a pipe. */
    if (sleep->context == WOKEN_BY_NETWORK || (is_socket_call && sleep->reply && !sleep->waker))
        return SLEEP_NETWORK;
    return is_socket_call && sleep->waker && (sleep->reply || site->call == CALL_SOCKET) ? SLEEP_PIPE
                                                                                         : by_call[site->call];
}

/*
 * Whether two threads are alike, such as "worker-1" and "worker-2". Those share locks, and
 * seldom work for each other.
 */
static bool are_alike(const struct thread_history *a, const struct thread_history *b)
{
    const char *one = a->name, *other = b->name;

    if (!one || !other || a->tid == a->pid || b->tid == b->pid)
        return false;
    while (*one && *one == *other)
        one++, other++;
    return !one[strspn(one, "0123456789")] && !other[strspn(other, "0123456789")];
}

enum sleep_role sleep_role_of(const struct thread_history *thread, const struct sleep *sleep,
                              const struct sleep_site *site)
{
    enum sleep_kind kind = sleep_kind_of(sleep, site);

    if (kind == SLEEP_NETWORK || site->is_lock)
        return ROLE_CAUSE;
    if (kind != SLEEP_LOCK)
        return kind == SLEEP_OTHER ? ROLE_HAND_OVER : ROLE_IF_BUSY;
    if (site->is_hand_over || sleep->waker_exits)
        return ROLE_HAND_OVER;
    return !site->lacks_names || (sleep->waker && are_alike(thread, sleep->waker)) ? ROLE_CAUSE : ROLE_IF_BUSY;
}
