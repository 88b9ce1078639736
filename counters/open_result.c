#include "counters/open_result.h"

#include "base/file.h"

#include <errno.h>
#include <linux/capability.h>

static const char *paranoid_level(struct arena *arena)
{
    return sys_read(arena, NULL, "/proc/sys/kernel/perf_event_paranoid") ?: "unknown";
}

/* A capability counts only in the host's user namespace, which maps every id. */
static bool has_capability(struct arena *arena, unsigned capability)
{
    const char *line = strstr(sys_read(arena, NULL, "/proc/self/status") ?: "", "\nCapEff:");
    const char *map = sys_read(arena, NULL, "/proc/self/uid_map");

    if (!line || (map && !ends_with(map, " 4294967295")))
        return false;
    return strtoull(line + strlen("\nCapEff:"), NULL, 16) >> capability & 1;
}

const char *perf_access_remedy(struct arena *arena)
{
    bool is_above_two = strtol(paranoid_level(arena), NULL, 10) > 2;
    bool has_perfmon = has_capability(arena, CAP_PERFMON);

    if (has_capability(arena, CAP_SYS_ADMIN) || (has_perfmon && !is_above_two))
        return "this process has the capability to count, so look for a seccomp filter, a security module or kernel "
               "lockdown that forbids perf_event_open";
    /* Levels above 2 come from a patch in Debian and its derivatives, which asks for CAP_SYS_ADMIN. */
    if (has_perfmon)
        return "above level 2 the CAP_PERFMON that this process has is not enough; give it CAP_SYS_ADMIN, or set "
               "kernel.perf_event_paranoid=2";
    if (is_above_two)
        return "above level 2 counting needs CAP_SYS_ADMIN on the host; for a user's own processes, set "
               "kernel.perf_event_paranoid=2";
    return "counting more than a user's own processes in user space needs CAP_PERFMON or CAP_SYS_ADMIN on the host, "
           "and any counting a seccomp filter that allows perf_event_open";
}

static const char *why_denied(struct arena *arena, struct open_result result)
{
    const char *level = paranoid_level(arena);

    if (result.flags & OPEN_KERNEL_ONLY)
        return arena_printf(arena, "it happens in the kernel, which kernel.perf_event_paranoid=%s hides from this user",
                            level);
    return arena_printf(arena, "the kernel denies it (kernel.perf_event_paranoid=%s): %s", level,
                        perf_access_remedy(arena));
}

enum status open_result_status(struct arena *arena, const struct event *event, struct open_result result,
                               const char **reason)
{
    *reason = event->reason;
    if (event->status != STATUS_COUNTED || !result.error)
        return event->status;
    if (result.flags & OPEN_BAD_FILTER) {
        *reason = arena_printf(arena,
                               "the kernel refuses the filter \"%s\"; the tracepoint's fields are in its \"format\" "
                               "file under /sys/kernel/tracing/events",
                               event->filter);
        return STATUS_INVALID;
    }
    if (result.error == EACCES || result.error == EPERM) {
        *reason = why_denied(arena, result);
        return STATUS_DENIED;
    }
    if (result.flags & OPEN_GROUP_FULL)
        *reason = "the PMU cannot count it together with the rest of its group; shrink the group or add :W";
    else if (result.flags & OPEN_NEEDS_CPUS)
        *reason = "the task backend follows a process to every CPU, and so cannot take cpu=";
    else if (result.error == ENOENT || result.error == EOPNOTSUPP || result.error == ENODEV)
        *reason = "this CPU or kernel does not count it";
    else if (result.error == EINVAL)
        *reason = "the PMU refuses this encoding or its modifiers";
    else if (result.error == E2BIG)
        *reason = "config3 needs Linux 6.3";
    else if (result.error == ENOSYS)
        *reason = "this kernel has no perf events, or a seccomp filter hides them";
    else
        *reason = arena_printf(arena, "perf_event_open: %s", strerror(result.error));
    return STATUS_UNSUPPORTED;
}
