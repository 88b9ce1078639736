/* The kernel's files, and times. */
#include "base/clock.h"
#include "cgroup/cgroup.h"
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
    cgroup_locate(&arena, root, &(struct cgroup){.path = "/a/b", .version = 1 + (int)(size % 2)}, &error);
    events_parse(&(struct event_context){&machine}, "alias,cpu/umask=3/", &events);
    machine_cpu_id(&machine);
    time_parse(arena_strndup(&arena, bytes, size), &time);
    duration_parse(arena_strndup(&arena, bytes, size), &time);
    return 0;
}
