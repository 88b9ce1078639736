#include "cgroup/totals.h"

#include "base/clock.h"
#include "base/text.h"

#define NEEDS_DELEGATION(controller)                                                                                   \
    "its cgroup lacks the " controller                                                                                 \
    " controller; enable that in the parent's cgroup.subtree_control, or with systemd's Delegate="

struct reading {
    const struct cgroup_files *files;
    struct total *totals;
    enum cgroup_file file;
    enum file_result result;
    file_contents contents;
};

static bool load(struct reading *reading, enum cgroup_file file)
{
    reading->file = file;
    reading->result = cgroup_file_read(reading->files, file, reading->contents);
    return reading->result == FILE_READ;
}

static struct total counted(uint64_t value)
{
    return (struct total){value, STATUS_COUNTED, NULL};
}

/* For a number that the latest file did not give. `if_absent` is the reason if the kernel has no such file or line. */
static struct total missing(const struct reading *reading, const char *if_absent)
{
    static const char *const without_cgroup[CONTROLLER_COUNT] = {
        [CONTROLLER_CORE] = "it needs a cgroup on cgroup v2; boot with systemd.unified_cgroup_hierarchy=1",
        [CONTROLLER_CPUACCT] = "the container has no cgroup of its own for the cpuacct controller",
        [CONTROLLER_CPU] = "the container has no cgroup of its own for the cpu controller",
        [CONTROLLER_MEMORY] = "the container has no cgroup of its own for the memory controller",
        [CONTROLLER_IO] = "the container has no cgroup of its own for the blkio controller",
        [CONTROLLER_PIDS] = "the container has no cgroup of its own for the pids controller",
    };

    if (reading->result == FILE_GONE)
        return (struct total){0, STATUS_INVALID, NULL};
    if (reading->result == FILE_DENIED)
        return (struct total){0, STATUS_DENIED, "this user may not read the files of its cgroup"};
    if (reading->result == FILE_NO_CGROUP)
        return (struct total){0, STATUS_UNSUPPORTED, without_cgroup[cgroup_file_controller(reading->file)]};
    return (struct total){0, STATUS_UNSUPPORTED, if_absent};
}

static struct total by_key(const struct reading *reading, const char *key, uint64_t factor, const char *if_absent)
{
    uint64_t number;

    return keyed_number(reading->contents, key, &number) ? counted(number * factor) : missing(reading, if_absent);
}

static struct total whole_file(struct reading *reading, enum cgroup_file file, const char *if_absent)
{
    return load(reading, file) ? counted(strtoull(reading->contents, NULL, 10)) : missing(reading, if_absent);
}

uint64_t system_time_by_ticks(uint64_t cpu_ns, uint64_t user_ticks, uint64_t system_ticks)
{
    return system_ticks ? count_round((double)cpu_ns * (double)system_ticks / (double)(user_ticks + system_ticks)) : 0;
}

static void read_v1_cpu_time(struct reading *reading)
{
    struct total *user = &reading->totals[RESOURCE_CPU_USER], *system = &reading->totals[RESOURCE_CPU_SYSTEM];
    uint64_t user_ticks = 0, system_ticks = 0;

    load(reading, FILE_V1_CPU_TICKS);
    keyed_number(reading->contents, "user", &user_ticks);
    keyed_number(reading->contents, "system", &system_ticks);
    *user = *system = whole_file(reading, FILE_V1_CPU_TIME, "its cgroup has no cpuacct.usage");
    system->value = system_time_by_ticks(user->value, user_ticks, system_ticks);
    user->value = excess(user->value, system->value);
}

static void read_cpu_time(struct reading *reading)
{
    if (!load(reading, FILE_CPU_TIME) && reading->result == FILE_NO_CGROUP) {
        read_v1_cpu_time(reading);
        return;
    }
    reading->totals[RESOURCE_CPU_USER] = by_key(reading, "user_usec", MICROSECOND, "its cgroup has no cpu.stat");
    reading->totals[RESOURCE_CPU_SYSTEM] = by_key(reading, "system_usec", MICROSECOND, "its cgroup has no cpu.stat");
}

bool throttling_parse(const char *contents, uint64_t *throttled_ns)
{
    if (!keyed_number(contents, "throttled_usec", throttled_ns))
        return keyed_number(contents, "throttled_time", throttled_ns);
    *throttled_ns *= MICROSECOND;
    return true;
}

/* Returns what its own limit did, which is 0 without the controller. The local figure has its ancestors' too. */
static uint64_t read_throttling(struct reading *reading)
{
    uint64_t own_ns = 0, local_ns = 0;

    if (load(reading, FILE_LOCAL_THROTTLING))
        throttling_parse(reading->contents, &local_ns);
    if (reading->result != FILE_GONE && load(reading, FILE_THROTTLING))
        throttling_parse(reading->contents, &own_ns);
    reading->totals[RESOURCE_CPU_THROTTLED] =
        reading->result == FILE_READ ? counted(MAX(own_ns, local_ns)) : missing(reading, "its cgroup has no cpu.stat");
    return own_ns;
}

/* A line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=0", in microseconds. */
static struct total pressure(const struct reading *reading, const char *kind)
{
    const char *line = strstr(reading->contents, kind);
    const char *total = line ? strstr(line, "total=") : NULL;

    if (total)
        return counted(strtoull(total + strlen("total="), NULL, 10) * MICROSECOND);
    if (reading->result == FILE_READ)
        return missing(reading, "it needs Linux 5.13");
    return missing(reading, "the kernel keeps no pressure figures for it; boot with psi=1");
}

static void read_pressure(struct reading *reading)
{
    load(reading, FILE_CPU_PRESSURE);
    reading->totals[RESOURCE_CPU_PRESSURE] = pressure(reading, "some ");
    reading->totals[RESOURCE_CPU_STARVED] = pressure(reading, "full ");
    load(reading, FILE_MEMORY_PRESSURE);
    reading->totals[RESOURCE_MEMORY_PRESSURE] = pressure(reading, "some ");
    load(reading, FILE_IO_PRESSURE);
    reading->totals[RESOURCE_IO_PRESSURE] = pressure(reading, "some ");
}

static struct total refaults(struct reading *reading)
{
    /* One figure before Linux 5.9. On v1, only the totals include the cgroups below. */
    static const char *const keys[][3] = {
        {"total_workingset_refault", "total_workingset_refault_anon", "total_workingset_refault_file"},
        {"workingset_refault", "workingset_refault_anon", "workingset_refault_file"}};
    bool is_v1 = reading->files->versions[FILE_MEMORY_STAT] == 1, is_found = false;
    uint64_t sum = 0;

    if (!load(reading, FILE_MEMORY_STAT))
        return missing(reading, NEEDS_DELEGATION("memory"));
    for (size_t i = 0; i < LENGTH(keys[0]); i++) {
        uint64_t pages = 0;

        is_found |= keyed_number(reading->contents, keys[is_v1 ? 0 : 1][i], &pages);
        sum += pages;
    }
    return is_found ? counted(sum) : missing(reading, "cgroup v1 has it from Linux 6.1");
}

static void read_memory(struct reading *reading)
{
    bool has_controller = reading->files->openings[FILE_MEMORY_STAT] != FILE_ABSENT;

    reading->totals[RESOURCE_MEMORY_PEAK] = whole_file(
        reading, FILE_MEMORY_PEAK, has_controller ? "cgroup v2 has it from Linux 5.19" : NEEDS_DELEGATION("memory"));
    load(reading, FILE_MEMORY_EVENTS);
    reading->totals[RESOURCE_OOM_KILLS] = by_key(reading, "oom_kill", 1, NEEDS_DELEGATION("memory"));
    reading->totals[RESOURCE_MEMORY_REFAULTS] = refaults(reading);
}

void mark_v1_writes(struct total *written)
{
    if (written->status == STATUS_COUNTED)
        *written = (struct total){written->value, STATUS_INCOMPLETE,
                                  "cgroup v1 leaves out writes that the kernel flushes later"};
}

static void read_io(struct reading *reading, const struct disk_facts *disks)
{
    struct total *read = &reading->totals[RESOURCE_IO_READ], *written = &reading->totals[RESOURCE_IO_WRITTEN];

    if (!load(reading, FILE_IO_STAT)) {
        *read = *written = missing(reading, NEEDS_DELEGATION("io"));
        return;
    }
    if (disks->are_uncounted) {
        *read = *written =
            missing(reading, "cgroup v1 counts a disk's bytes only once it has had a limit; use cgroup v2");
        return;
    }

    struct disk_bytes bytes = disk_bytes_parse(reading->contents, &disks->stacked);
    *read = counted(bytes.read);
    *written = counted(bytes.written);
    if (reading->files->versions[FILE_IO_STAT] == 1)
        mark_v1_writes(written);
}

void totals_read(const struct cgroup_files *files, const struct disk_facts *disks, struct cgroup_totals *totals)
{
    struct reading reading; /* not cleared: most of its pages are never touched */
    bool has_pids = files->openings[FILE_PIDS_LIMIT] != FILE_ABSENT;

    reading.files = files;
    reading.totals = totals->of;
    read_memory(&reading);
    read_cpu_time(&reading);
    totals->own_throttled_ns = read_throttling(&reading);
    read_pressure(&reading);
    read_io(&reading, disks);
    totals->of[RESOURCE_PIDS_PEAK] =
        whole_file(&reading, FILE_PIDS_PEAK, has_pids ? "it needs Linux 6.1" : NEEDS_DELEGATION("pids"));
}

bool totals_cover_ancestors(const struct cgroup_files *files)
{
    file_contents contents;
    uint64_t throttled_ns;

    cgroup_file_read(files, FILE_LOCAL_THROTTLING, contents);
    return throttling_parse(contents, &throttled_ns);
}

enum occupancy totals_occupancy(const struct cgroup_files *files)
{
    file_contents contents;
    uint64_t is_populated;

    cgroup_file_read(files, FILE_EVENTS, contents);
    if (!keyed_number(contents, "populated", &is_populated))
        return OCCUPANCY_UNKNOWN;
    return is_populated ? OCCUPANCY_POPULATED : OCCUPANCY_EMPTY;
}

struct disk_facts disk_facts_find(const struct controllers *controllers)
{
    const struct cgroup *io = &controllers->of[CONTROLLER_IO];

    return (struct disk_facts){stacked_drivers_find(), io->directory && io->version == 1 && !v1_counts_disk_bytes(io)};
}
