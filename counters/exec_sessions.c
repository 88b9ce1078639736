#include "counters/exec_sessions.h"

#include "base/file.h"
#include "oci/conmon.h"

#include <limits.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { SESSION_ID_LENGTH = 64 };

static void note_entry(void *context, const char *name, bool is_directory)
{
    struct exec_sessions *sessions = context;

    if (is_directory && strspn(name, "0123456789abcdef") == SESSION_ID_LENGTH)
        sessions->has_seen_one = true;
}

bool exec_sessions_watch(pid_t pid, const char *id, struct exec_sessions *sessions)
{
    SCOPED_ARENA(scratch);
    struct conmon conmon;

    if (!conmon_find(&scratch, pid, id, &conmon) || !conmon.bundle)
        return false;

    SCOPED_FD inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify < 0 || inotify_add_watch(inotify, conmon.bundle, IN_CREATE) < 0)
        return false;
    sessions->inotify = fd_take(&inotify);
    dir_each(AT_FDCWD, conmon.bundle, note_entry, sessions);
    return true;
}

bool exec_sessions_any(struct exec_sessions *sessions)
{
    _Alignas(struct inotify_event) char buffer[sizeof(struct inotify_event) + NAME_MAX + 1];
    ssize_t length;

    while (sessions->inotify >= 0 && (length = read(sessions->inotify, buffer, sizeof buffer)) > 0) {
        for (const char *at = buffer; at < buffer + length;) {
            const struct inotify_event *event = (const void *)at;

            if (event->len)
                note_entry(sessions, event->name, event->mask & IN_ISDIR);
            at += sizeof *event + event->len;
        }
    }
    return sessions->has_seen_one;
}

void exec_sessions_close(struct exec_sessions *sessions)
{
    fd_close(&sessions->inotify);
}
