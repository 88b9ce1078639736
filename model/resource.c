#include "model/resource.h"

#include "base/text.h"

const struct number_type resource_types[RESOURCE_COUNT] = {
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
