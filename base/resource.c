#include "base/resource.h"

#include "base/text.h"

#include <math.h>
#include <sys/wait.h>

const struct resource_type resource_types[RESOURCE_COUNT] = {
    [RESOURCE_CPU_USER] = {"cpu_user", "ns", KIND_COUNTER, "CPU time in user space"},
    [RESOURCE_CPU_SYSTEM] = {"cpu_system", "ns", KIND_COUNTER, "CPU time in the kernel"},
    [RESOURCE_CPU_THROTTLED] = {"cpu_throttled", "ns", KIND_COUNTER,
                                "Time held back by a CPU limit on, above or inside it, summed over CPUs"},
    [RESOURCE_CPU_PRESSURE] = {"cpu_pressure", "ns", KIND_COUNTER,
                               "Time in which a task waited for a CPU, throttling included"},
    [RESOURCE_CPU_STARVED] = {"cpu_starved", "ns", KIND_COUNTER,
                              "CPU pressure that was not behind the container's own tasks"},
    [RESOURCE_MEMORY_PRESSURE] = {"memory_pressure", "ns", KIND_COUNTER,
                                  "Time in which a task reclaimed memory, or waited for evicted pages"},
    [RESOURCE_IO_PRESSURE] = {"io_pressure", "ns", KIND_COUNTER, "Time in which a task waited for a disk"},
    [RESOURCE_MEMORY_PEAK] = {"memory_peak", "bytes", KIND_PEAK, "The most memory in use, page cache included"},
    [RESOURCE_MEMORY_REFAULTS] = {"memory_refaults", "", KIND_COUNTER, "Pages that were evicted and needed again"},
    [RESOURCE_OOM_KILLS] = {"oom_kills", "", KIND_COUNTER, "Processes killed for lack of memory"},
    [RESOURCE_IO_READ] = {"io_read", "bytes", KIND_COUNTER, "Bytes read from disks"},
    [RESOURCE_IO_WRITTEN] = {"io_written", "bytes", KIND_COUNTER, "Bytes written to disks"},
    [RESOURCE_PIDS_PEAK] = {"pids_peak", "", KIND_PEAK, "The most processes and threads at once"},
    [RESOURCE_MEMORY_ANON_PEAK] = {"memory_anon_peak", "bytes", KIND_PEAK,
                                   "The most memory that could not be dropped: anonymous, shared and locked"},
    [RESOURCE_PIDS_REFUSED] = {"pids_refused", "", KIND_COUNTER, "Processes and threads that a pids limit refused"},
};

enum resource resource_find(const char *name)
{
    enum resource resource = 0;

    while (resource < RESOURCE_COUNT && !same(resource_types[resource].name, name))
        resource++;
    return resource;
}

bool peak_may_be_setups(enum resource resource, uint64_t value)
{
    return value <= (resource == RESOURCE_PIDS_PEAK ? 16 : 16 << 20);
}

struct exit_state exit_state_of(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return (struct exit_state){EXIT_BY_SIGNAL, .number = (unsigned)WTERMSIG(wait_status)};
    return (struct exit_state){EXIT_BY_CODE, .number = (unsigned)WEXITSTATUS(wait_status)};
}

bool exit_is_nonzero(struct exit_state exit)
{
    return exit.how != EXIT_NOT_KNOWN && exit.number != 0;
}

unsigned exit_signal(struct exit_state exit)
{
    enum { FIRST_REAL_TIME_SIGNAL = 32 };

    if (exit.how != EXIT_BY_CODE)
        return exit.number;
    return exit.number < SHELL_SIGNAL_BASE + FIRST_REAL_TIME_SIGNAL ? (unsigned)excess(exit.number, SHELL_SIGNAL_BASE)
                                                                    : 0;
}

#define FLAG(member) #member, offsetof(struct limits, member)

/* The members of struct limits that are written only when they are true. */
static const struct {
    const char *key;
    size_t offset;
} flags[] = {{FLAG(parent_throttled_most)}, {FLAG(have_changed)},   {FLAG(cpus_inherited)},
             {FLAG(memory_inherited)},      {FLAG(pids_inherited)}, {FLAG(parent_memory_reached)},
             {FLAG(hung_at_memory_limit)}};

/* 0 stands for none. */
static void put_limit(struct json_writer *writer, const char *key, uint64_t limit)
{
    if (limit)
        put_u64(writer, key, limit);
    else
        put_null(writer, key);
}

void limits_put(struct json_writer *writer, const char *key, const struct limits *limits)
{
    if (!limits->are_known) {
        put_null(writer, key);
        return;
    }
    put_object(writer, key);
    put_double(writer, "cpus", limits->cpus > 0 ? limits->cpus : NAN, 15);
    put_limit(writer, "memory_bytes", limits->memory_bytes);
    put_limit(writer, "pids", limits->pids);
    if (limits->parent_cpus > 0)
        put_double(writer, "parent_cpus", limits->parent_cpus, 15);
    if (limits->inner_cpus > 0)
        put_double(writer, "inner_cpus", limits->inner_cpus, 15);
    if (limits->inner_memory_bytes)
        put_u64(writer, "inner_memory_bytes", limits->inner_memory_bytes);
    if (limits->inner_pids)
        put_u64(writer, "inner_pids", limits->inner_pids);
    for (size_t i = 0; i < LENGTH(flags); i++)
        if (*((const bool *)limits + flags[i].offset))
            put_bool(writer, flags[i].key, true);
    end_object(writer);
}

struct limits limits_get(const struct json *object)
{
    struct limits limits = {.are_known = json_is(object, JSON_OBJECT),
                            .memory_bytes = json_get_u64(object, "memory_bytes"),
                            .pids = json_get_u64(object, "pids"),
                            .inner_memory_bytes = json_get_u64(object, "inner_memory_bytes"),
                            .inner_pids = json_get_u64(object, "inner_pids")};

    json_double(json_get(object, "cpus"), &limits.cpus);
    json_double(json_get(object, "parent_cpus"), &limits.parent_cpus);
    json_double(json_get(object, "inner_cpus"), &limits.inner_cpus);
    for (size_t i = 0; i < LENGTH(flags); i++)
        *((bool *)&limits + flags[i].offset) = json_get_bool(object, flags[i].key);
    return limits;
}
