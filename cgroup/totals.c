#include "cgroup/totals.h"

#include "base/clock.h"
#include "base/text.h"

#include <unistd.h>

#define NEEDS_DELEGATION(controller)                                                                                   \
    "its cgroup lacks the " controller                                                                                 \
    " controller; enable that in the parent's cgroup.subtree_control, or with systemd's Delegate="

struct reading {
    const struct cgroup_files *files;
    struct measurement *totals;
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

static struct measurement counted(uint64_t value)
{
    return (struct measurement){value, STATUS_COUNTED, .reason = NULL};
}

/* For a number that the latest file did not give. `if_absent` is the reason if the kernel has no such file or line. */
static struct measurement missing(const struct reading *reading, const char *if_absent)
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
        return (struct measurement){0, STATUS_INVALID, .reason = NULL};
    if (reading->result == FILE_DENIED)
        return (struct measurement){0, STATUS_DENIED, .reason = "this user may not read the files of its cgroup"};
    if (reading->result == FILE_NO_CGROUP)
        return (struct measurement){0, STATUS_UNSUPPORTED,
                                    .reason = without_cgroup[cgroup_file_types[reading->file].controller]};
    return (struct measurement){0, STATUS_UNSUPPORTED, .reason = if_absent};
}

static struct measurement by_key(const struct reading *reading, const char *key, uint64_t factor, const char *if_absent)
{
    uint64_t number;

    return keyed_number(reading->contents, key, &number) ? counted(number * factor) : missing(reading, if_absent);
}

static struct measurement whole_file(struct reading *reading, enum cgroup_file file, const char *if_absent)
{
    return load(reading, file) ? counted(strtoull(reading->contents, NULL, 10)) : missing(reading, if_absent);
}

uint64_t system_time_by_ticks(uint64_t cpu_ns, uint64_t user_ticks, uint64_t system_ticks)
{
    return system_ticks ? count_round((double)cpu_ns * (double)system_ticks / (double)(user_ticks + system_ticks)) : 0;
}

static void read_v1_cpu_time(struct reading *reading)
{
    struct measurement *user = &reading->totals[RESOURCE_CPU_USER], *system = &reading->totals[RESOURCE_CPU_SYSTEM];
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

/* Returns the throttling by the cgroup's own limit. The total takes cpu.stat.local, which includes ancestors. */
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
static struct measurement pressure(const struct reading *reading, const char *kind)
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

/* Sums lines of memory.stat; false if it has none of them. On v1, only the "total_" lines include the cgroups below. */
static bool add_up_memory_stat(const struct reading *reading, strings keys, uint64_t *sum)
{
    size_t skipped = reading->files->versions[FILE_MEMORY_STAT] == 1 ? 0 : strlen("total_");
    bool is_found = false;

    *sum = 0;
    each (key, keys) {
        uint64_t number = 0;

        is_found |= keyed_number(reading->contents, *key + skipped, &number);
        *sum += number;
    }
    return is_found;
}

/* A fault brings in one page or one huge page. Only v2 tells which. */
static uint64_t faulted_bytes(const struct reading *reading)
{
    const uint64_t page = (unsigned)getpagesize(), huge_page = page * (page / sizeof(uint64_t));
    uint64_t faults, huge_faults;

    add_up_memory_stat(reading, STRINGS("total_pgfault"), &faults);
    add_up_memory_stat(reading, STRINGS("total_thp_fault_alloc"), &huge_faults);
    return MAX(faults * page + huge_faults * huge_page, 1);
}

/* Leaves memory.stat loaded. Reads the watermark first, so that the usage includes whatever raised it. */
static bool sample_memory(struct reading *reading, struct memory_sample *sample)
{
    uint64_t watermark = whole_file(reading, FILE_MEMORY_PEAK, "").value, usage, anon;

    totals_read_memory_usage(reading->files, &usage);
    if (!load(reading, FILE_MEMORY_STAT))
        return false;
    add_up_memory_stat(reading, STRINGS("total_inactive_anon", "total_active_anon", "total_unevictable"), &anon);
    *sample = (struct memory_sample){anon, usage, watermark, faulted_bytes(reading)};
    return true;
}

bool totals_read_memory_usage(const struct cgroup_files *files, uint64_t *usage)
{
    file_contents contents;
    bool is_read = cgroup_file_read(files, FILE_MEMORY_USAGE, contents) == FILE_READ;

    *usage = strtoull(contents, NULL, 10);
    return is_read;
}

bool totals_sample_memory(const struct cgroup_files *files, struct memory_sample *sample)
{
    struct reading reading;

    reading.files = files;
    return sample_memory(&reading, sample);
}

static void read_memory_stat(struct reading *reading, struct cgroup_totals *totals)
{
    struct measurement *anon = &reading->totals[RESOURCE_MEMORY_ANON_PEAK],
                       *refaults = &reading->totals[RESOURCE_MEMORY_REFAULTS];
    uint64_t pages, inactive, needed;

    if (!sample_memory(reading, &totals->memory)) {
        *anon = *refaults = missing(reading, NEEDS_DELEGATION("memory"));
        return;
    }
    *anon = counted(0);
    add_up_memory_stat(reading, STRINGS("total_inactive_file"), &inactive);
    add_up_memory_stat(reading,
                       STRINGS("total_mapped_file", "total_file_mapped", "total_dirty", "total_file_dirty",
                               "total_writeback", "total_file_writeback"),
                       &needed);
    totals->unused_cache = excess(inactive, needed);
    /* One figure before Linux 5.9. */
    if (add_up_memory_stat(
            reading,
            STRINGS("total_workingset_refault", "total_workingset_refault_anon", "total_workingset_refault_file"),
            &pages))
        *refaults = counted(pages);
    else
        *refaults = missing(reading, "cgroup v1 has it from Linux 6.1");
}

/* The kernel counts group kills from Linux 5.17, and on the cgroup that was killed, which may be the parent. */
static void read_oom_events(struct reading *reading, struct cgroup_totals *totals)
{
    struct measurement *kills = &reading->totals[RESOURCE_OOM_KILLS];

    load(reading, FILE_MEMORY_EVENTS);
    *kills = by_key(reading, "oom_kill", 1, NEEDS_DELEGATION("memory"));
    keyed_number(reading->contents, "oom_group_kill", &totals->oom_group_kills);
    totals->hangs_at_memory_limit = oom_control_tells_of_hang(reading->contents);
    totals->oom_kills_are_local = reading->files->versions[FILE_MEMORY_EVENTS] == 1;
    if (kills->value && !totals->oom_group_kills)
        totals->oom_group_kills = whole_file(reading, FILE_OOM_GROUP, "").value;
}

static void read_memory(struct reading *reading, struct cgroup_totals *totals)
{
    bool has_controller = reading->files->open_results[FILE_MEMORY_STAT] != FILE_ABSENT;

    reading->totals[RESOURCE_MEMORY_PEAK] = whole_file(
        reading, FILE_MEMORY_PEAK, has_controller ? "cgroup v2 has it from Linux 5.19" : NEEDS_DELEGATION("memory"));
    read_oom_events(reading, totals);
    read_memory_stat(reading, totals);
}

void totals_mark_v1_io(const struct disk_facts *disks, struct measurement totals[RESOURCE_COUNT])
{
    static const char *const reasons[] = {
        [DISKS_ALL_COUNTED] = "cgroup v1 leaves out writes that the kernel flushes later",
        [DISKS_SOME_COUNTED] =
            "cgroup v1 counts a disk's bytes only once it has had a limit, and some here have had none; use cgroup v2",
        [DISKS_NONE_COUNTED] = "cgroup v1 counts a disk's bytes only once it has had a limit; use cgroup v2",
    };
    bool has_value = disks->coverage != DISKS_NONE_COUNTED;

    for (enum resource i = RESOURCE_IO_READ; i <= RESOURCE_IO_WRITTEN; i++)
        if (totals[i].status == STATUS_COUNTED && (i == RESOURCE_IO_WRITTEN || disks->coverage != DISKS_ALL_COUNTED))
            totals[i] = (struct measurement){has_value ? totals[i].value : 0,
                                             has_value ? STATUS_INCOMPLETE : STATUS_UNSUPPORTED,
                                             .reason = reasons[disks->coverage]};
}

static void read_io(struct reading *reading, const struct disk_facts *disks)
{
    struct measurement *read = &reading->totals[RESOURCE_IO_READ], *written = &reading->totals[RESOURCE_IO_WRITTEN];

    if (!load(reading, FILE_IO_STAT)) {
        *read = *written = missing(reading, NEEDS_DELEGATION("io"));
        return;
    }

    struct disk_bytes bytes = disk_bytes_parse(reading->contents, &disks->stacked);
    *read = counted(bytes.read);
    *written = counted(bytes.written);
    if (reading->files->versions[FILE_IO_STAT] == 1)
        totals_mark_v1_io(disks, reading->totals);
}

static void read_pids(struct reading *reading, struct cgroup_totals *totals)
{
    bool has_controller = reading->files->open_results[FILE_PIDS_LIMIT] != FILE_ABSENT;

    reading->totals[RESOURCE_PIDS_PEAK] =
        whole_file(reading, FILE_PIDS_PEAK, has_controller ? "it needs Linux 6.1" : NEEDS_DELEGATION("pids"));
    load(reading, FILE_PIDS_EVENTS);
    reading->totals[RESOURCE_PIDS_REFUSED] = by_key(reading, "max", 1, NEEDS_DELEGATION("pids"));
    totals->refusals_are_local = reading->files->open_results[FILE_PIDS_LOCAL_EVENTS] == FILE_ABSENT;
}

void totals_read(const struct cgroup_files *files, const struct disk_facts *disks, struct cgroup_totals *totals)
{
    struct reading reading; /* not cleared: most of its pages are never touched */

    *totals = (struct cgroup_totals){0};
    reading.files = files;
    reading.totals = totals->of;
    read_memory(&reading, totals);
    read_cpu_time(&reading);
    totals->own_throttled_ns = read_throttling(&reading);
    read_pressure(&reading);
    read_io(&reading, disks);
    read_pids(&reading, totals);
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        totals->limits[kind] = limit_read(files, kind);
}

bool totals_read_cpu_time(const struct controllers *controllers, uint64_t *cpu_ns)
{
    CLEANUP(cgroup_files_close) struct cgroup_files files;
    struct measurement totals[RESOURCE_COUNT];
    struct reading reading;

    cgroup_files_open(controllers, FILE_BIT(CPU_TIME) | FILE_BIT(V1_CPU_TIME), &files);
    reading.files = &files;
    reading.totals = totals;
    read_cpu_time(&reading);
    *cpu_ns = totals[RESOURCE_CPU_USER].value + totals[RESOURCE_CPU_SYSTEM].value;
    return totals[RESOURCE_CPU_USER].status == STATUS_COUNTED;
}

/* Cheaper than read_cpu_time on cgroup v1, where the split into user and system time is another file. */
static uint64_t read_cpu_sum(struct reading *reading)
{
    uint64_t user_us = 0, system_us = 0;

    if (!load(reading, FILE_CPU_TIME))
        return whole_file(reading, FILE_V1_CPU_TIME, "").value;
    keyed_number(reading->contents, "user_usec", &user_us);
    keyed_number(reading->contents, "system_usec", &system_us);
    return (user_us + system_us) * MICROSECOND;
}

void totals_sample_demand(const struct cgroup_files *files, struct demand_sample *sample)
{
    struct measurement totals[RESOURCE_COUNT];
    struct reading reading;
    uint64_t periods = 0;

    reading.files = files;
    reading.totals = totals;
    sample->cpu_ns = MAX(sample->cpu_ns, read_cpu_sum(&reading));

    read_throttling(&reading);
    keyed_number(reading.contents, "nr_throttled", &periods);
    if (periods != sample->throttled_periods) {
        const struct limit limit = limit_read(files, LIMIT_CPU);

        sample->quota_ns = count_round(limit.value * (double)limit.period_ns);
        sample->period_ns = limit.period_ns;
    }
    sample->throttled_periods = periods;
    sample->throttled_ns = totals[RESOURCE_CPU_THROTTLED].value;
}

bool totals_are_unchanged(const struct cgroup_files *files, const struct measurement totals[RESOURCE_COUNT],
                          bool was_idle)
{
    static const struct {
        enum cgroup_file file;
        enum resource resource;
    } pressures[] = {{FILE_CPU_PRESSURE, RESOURCE_CPU_PRESSURE},
                     {FILE_MEMORY_PRESSURE, RESOURCE_MEMORY_PRESSURE},
                     {FILE_IO_PRESSURE, RESOURCE_IO_PRESSURE}};
    struct reading reading;

    reading.files = files;
    if (read_cpu_sum(&reading) != totals[RESOURCE_CPU_USER].value + totals[RESOURCE_CPU_SYSTEM].value)
        return false;
    for (size_t i = 0; i < (was_idle ? 1 : LENGTH(pressures)); i++) {
        load(&reading, pressures[i].file);
        if (pressure(&reading, "some ").value != totals[pressures[i].resource].value)
            return false;
    }
    return true;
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

    return (struct disk_facts){stacked_drivers_find(),
                               io->directory && io->version == 1 ? v1_disk_coverage(NULL, io) : DISKS_ALL_COUNTED};
}
