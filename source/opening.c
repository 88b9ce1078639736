#include "source/opening.h"

#include "base/file.h"

#include <errno.h>

static const char *why_denied(struct arena *arena, struct opening opening)
{
    const char *level = sys_read(arena, NULL, "/proc/sys/kernel/perf_event_paranoid") ?: "unknown";

    if (opening.flags & OPENING_KERNEL_ONLY)
        return arena_printf(arena, "it happens in the kernel, which kernel.perf_event_paranoid=%s hides from this user",
                            level);
    return arena_printf(arena,
                        "the kernel denies it (kernel.perf_event_paranoid=%s): counting needs CAP_PERFMON or "
                        "CAP_SYS_ADMIN on the host, or level 2 or lower for a user's own processes",
                        level);
}

enum status opening_status(struct arena *arena, const struct event *event, struct opening opening, const char **reason)
{
    *reason = event->reason;
    if (event->status != STATUS_COUNTED || !opening.error)
        return event->status;
    if (opening.flags & OPENING_BAD_FILTER) {
        *reason = arena_printf(arena,
                               "the kernel refuses the filter \"%s\"; the tracepoint's fields are in its \"format\" "
                               "file under /sys/kernel/tracing/events",
                               event->filter);
        return STATUS_INVALID;
    }
    if (opening.error == EACCES || opening.error == EPERM) {
        *reason = why_denied(arena, opening);
        return STATUS_DENIED;
    }
    if (opening.flags & OPENING_GROUP_FULL)
        *reason = "the PMU cannot count it together with the rest of its group; shrink the group or add :W";
    else if (opening.error == ENOENT || opening.error == EOPNOTSUPP || opening.error == ENODEV)
        *reason = "this CPU or kernel does not count it";
    else if (opening.error == EINVAL)
        *reason = "the PMU refuses this encoding or its modifiers";
    else if (opening.error == E2BIG)
        *reason = "config3 needs Linux 6.3";
    else if (opening.error == ENOSYS)
        *reason = "this kernel has no perf events, or a seccomp filter hides them";
    else
        *reason = arena_printf(arena, "perf_event_open: %s", strerror(opening.error));
    return STATUS_UNSUPPORTED;
}
