#include "stacks/sleep_site.h"

#include <ctype.h>

/* How many of a program's innermost functions may be a lock of its own making. */
enum { OWN_LOCK_DEPTH = 8 };

static bool has_any(const char *name, strings parts)
{
    each (part, parts)
        if (strstr(name, *part))
            return true;
    return false;
}

static enum blocking_call call_of(const char *name)
{
    if (has_any(name, STRINGS("io_schedule", "jbd2_", "xlog_", "fsync", "balance_dirty_pages", "folio_wait_",
                              "wait_on_page", "blk_", "submit_bio")))
        return CALL_DISK;
    if (strstr(name, "futex"))
        return CALL_FUTEX;
    if (strstr(name, "nanosleep"))
        return CALL_SLEEP;
    if (has_any(name, STRINGS("ep_poll", "do_select", "sys_epoll_", "sys_poll", "sys_ppoll", "sys_select",
                              "sys_pselect", "sys_io_uring_enter")))
        return CALL_POLL;
    if (has_any(name, STRINGS("pipe_read", "pipe_write", "pipe_wait", "fifo_open")))
        return CALL_PIPE;
    if (has_any(name, STRINGS("sock_recvmsg", "sock_sendmsg", "sock_read_iter", "sock_write_iter", "sys_recv",
                              "sys_send", "sys_connect", "sys_accept")))
        return CALL_SOCKET;
    if (has_any(name, STRINGS("do_wait", "kernel_wait", "sys_wait", "sigsuspend", "kernel_clone")))
        return CALL_CHILD;
    return has_any(name, STRINGS("sys_flock", "fcntl_setlk", "sys_semop", "sys_semtimedop")) ? CALL_FILE_LOCK
                                                                                             : CALL_UNKNOWN;
}

/* Whether the name has "lock" as a word or as the end of "rwlock", as against "block", "clock" or "unlock". */
static bool names_lock(const char *name)
{
    if (has_any(name, STRINGS("LockSupport")))
        return false;
    for (const char *at = name; (at = strcasestr(at, "lock")); at++) {
        bool begins_word = at == name || *at == 'L' || !isalpha((unsigned char)at[-1]);

        if (begins_word && !islower((unsigned char)at[strlen("lock")]))
            return true;
    }
    return has_any(
        name, STRINGS("mutex", "Mutex", "rwlock", "ObjectMonitor::enter", "ObjectSynchronizer::enter", "monitorenter"));
}

static bool names_hand_over(const char *name)
{
    return has_any(name, STRINGS("join", "Join", "Future", "future", "Queue", "Condition", "condition_variable",
                                 "Condvar", "Event.wait", "CountDownLatch", "Barrier", "barrier", "mpsc", "mpmc",
                                 "JVM_MonitorWait", "JVM_Sleep", "JavaThread::sleep", "Monitor::wait", "runtime.",
                                 "uv_", "PyEval_RestoreThread", "take_gil"));
}

static struct sleep_site read_site(const struct stack_store *store, const struct stored_stack *stack)
{
    SCOPED_ARENA(scratch);
    const frame_pointers frames = stored_stack_frames(&scratch, store, stack);
    struct sleep_site site = {CALL_UNKNOWN};
    const char *own_lock = NULL;
    bool is_in_condition_variable = false, is_in_jvm = false, is_in_wrappers = true;
    size_t own_frames = 0;

    each (item, frames) {
        const struct frame *frame = *item;

        if (frame->kind == FRAME_KERNEL && frame->name) {
            site.call = site.call ?: call_of(frame->name);
            site.is_plain_poll |= has_any(frame->name, STRINGS("sys_poll", "sys_ppoll"));
        } else if (frame->kind == FRAME_OWN) {
            /* A program's own wrappers around epoll say less than the outermost of them. */
            is_in_wrappers &= site.call == CALL_POLL && frame->name &&
                              (strcasestr(frame->name, "wait") || strcasestr(frame->name, "sleep"));
            site.function = is_in_wrappers ? frame->name : site.function ?: frame->name;
            if (own_frames++ < OWN_LOCK_DEPTH && frame->name && names_lock(frame->name))
                own_lock = frame->name;
        } else if (frame->kind == FRAME_LIBRARY && !own_frames) {
            is_in_jvm |= same(frame->object, "libjvm.so");
            if (!frame->name)
                continue;
            site.lacks_names |= same(frame->name, "Interpreter");
            site.is_lock |= names_lock(frame->name);
            site.is_hand_over |= names_hand_over(frame->name);
            is_in_condition_variable |= strstr(frame->name, "pthread_cond_") != NULL;
        }
    }
    /* A JVM makes its locks from condition variables, and Python joins a thread through a lock. */
    site.is_hand_over |= is_in_condition_variable && !is_in_jvm && !site.is_lock;
    site.is_lock &= !site.is_hand_over;
    /* A database makes its locks from epoll or from semaphores. */
    if (own_lock && !site.is_lock && site.call == CALL_POLL) {
        site.is_lock = true;
        site.function = own_lock;
    }
    site.is_lock |= site.call == CALL_FILE_LOCK;
    site.lacks_names |= !site.function;
    return site;
}

const struct sleep_site *sleep_site_of(struct sleep_sites *sites, const struct stored_stack *stack)
{
    void **slot = hash_map_slot(&sites->by_stack, &stack, sizeof stack);

    if (!*slot) {
        const struct sleep_site site = read_site(sites->store, stack);

        *slot = arena_copy(sites->by_stack.arena, &site, 1, sizeof site);
    }
    return *slot;
}
