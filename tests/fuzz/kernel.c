/* The kernel's files, and times. */
#include "base/clock.h"
#include "cgroup/cgroup.h"
#include "cgroup/totals.h"
#include "oci/conmon.h"
#include "pmu/resolve.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    static const char *const files[] = {"proc/self/mountinfo", "proc/self/cgroup",         "proc/cpuinfo",
                                        DEVICES "cpu/cpus",    DEVICES "cpu/format/umask", DEVICES "cpu/events/alias"};
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .root = root};
    struct cgroup cgroup;
    event_list events = {0};
    struct error error;
    uint64_t time;

    for (size_t i = 0; i < LENGTH(files); i++)
        put_bytes(files[i], bytes, size);
    cgroup_of_process(&arena, root, 0, &cgroup, &error);
    cgroup_locate(&arena, root,
                  &(struct cgroup){.path = "/a/b", .version = 1 + (int)(size % 2), .controller = "perf_event"}, &error);
    events_parse(&(struct event_context){&machine}, "alias,cpu/umask=3/", &events);
    machine_cpu_id(&machine);
    disk_bytes_parse(arena_strndup(&arena, bytes, size), &(struct stacked_drivers){{253}});
    throttling_parse(arena_strndup(&arena, bytes, size), &time);
    conmon_parse(split(&arena, arena_strndup(&arena, bytes, size), " "), &(struct conmon){0});
    time_parse(arena_strndup(&arena, bytes, size), &time);
    duration_parse(arena_strndup(&arena, bytes, size), &time);
    return 0;
}
