#include "cgroup/limits.h"

#include "base/file.h"

#include <sys/stat.h>

/* v1 writes "no limit" as -1, or as nearly 2^63; v2 as "max". All give 0. */
static uint64_t parse_limit(const char *text)
{
    long long limit = strtoll(text, NULL, 10);

    return limit > 0 && limit < INT64_MAX / 2 ? (uint64_t)limit : 0;
}

/* v2 has the period behind the quota. */
static double parse_cpus(const char *quota, const char *v1_period)
{
    uint64_t period = parse_limit(strchr(quota, ' ') ?: v1_period);

    return period ? (double)parse_limit(quota) / (double)period : 0;
}

static bool is_tighter(double limit, double known)
{
    return limit > 0 && (!(known > 0) || limit < known);
}

static bool move_to_parent(struct arena *arena, struct cgroup *cgroup)
{
    size_t name_length = cgroup->directory ? strlen(strrchr(cgroup->path, '/')) : 0;

    if (name_length < 2 || name_length >= strlen(cgroup->directory))
        return false;
    cgroup->directory = arena_strndup(arena, cgroup->directory, strlen(cgroup->directory) - name_length);
    cgroup->path = arena_strndup(arena, cgroup->path, MAX(strlen(cgroup->path) - name_length, 1));
    return true;
}

static const char *read_setting(struct arena *arena, const struct cgroup *cgroup, enum cgroup_file file)
{
    const char *name = cgroup_file_name(file, cgroup->version);

    return (name ? sys_read(arena, NULL, "%s/%s", cgroup->directory, name) : NULL) ?: "";
}

static double read_limit(struct arena *arena, const struct cgroup *cgroup, enum cgroup_file file)
{
    const char *setting = read_setting(arena, cgroup, file);

    if (file == FILE_CPU_LIMIT && parse_limit(setting))
        return parse_cpus(setting, read_setting(arena, cgroup, FILE_V1_CPU_PERIOD));
    return (double)parse_limit(setting);
}

struct tightest {
    double limit;
    struct cgroup cgroup;
    bool is_inherited;
};

static struct tightest find_tightest(struct arena *arena, const struct controllers *controllers, enum cgroup_file file)
{
    struct cgroup cgroup = controllers->of[cgroup_file_controller(file)];
    struct tightest tightest = {0};
    /* crun runs the container in a child of that name, below the cgroup that is the container's to the engine. */
    bool is_own = cgroup.directory && ends_with(cgroup.path, "/container");

    for (; move_to_parent(arena, &cgroup); is_own = false) {
        double limit = read_limit(arena, &cgroup, file);

        if (is_tighter(limit, tightest.limit))
            tightest = (struct tightest){limit, cgroup, !is_own};
    }
    return tightest;
}

static struct cgroup holder_of(struct arena *arena, const struct tightest *tightest)
{
    struct stat status;

    if (!tightest->cgroup.directory || stat(tightest->cgroup.directory, &status) < 0)
        return (struct cgroup){0};
    return (struct cgroup){.path = "",
                           .directory = arena_strdup(arena, tightest->cgroup.directory),
                           .version = tightest->cgroup.version,
                           .id = status.st_ino,
                           .hierarchy = tightest->cgroup.hierarchy};
}

struct limits_above limits_find_above(struct arena *arena, const struct controllers *controllers)
{
    SCOPED_ARENA(scratch);
    struct tightest cpus = find_tightest(&scratch, controllers, FILE_CPU_LIMIT);
    struct tightest memory = find_tightest(&scratch, controllers, FILE_MEMORY_LIMIT);
    struct tightest pids = find_tightest(&scratch, controllers, FILE_PIDS_LIMIT);
    struct limits_above above = {.limits = {true, cpus.limit, (uint64_t)memory.limit, (uint64_t)pids.limit,
                                            cpus.is_inherited, memory.is_inherited,
                                            .parent_cpus = cpus.is_inherited ? cpus.limit : 0}};

    above.holders.of[CONTROLLER_CPU] = holder_of(arena, &cpus);
    above.holders.of[CONTROLLER_MEMORY] = holder_of(arena, &memory);
    return above;
}

/* False if the cgroup has gone. */
static bool read_own(const struct cgroup_files *files, enum cgroup_file file, char setting[static 64])
{
    file_contents contents;
    enum file_result result = cgroup_file_read(files, file, contents);

    *stpncpy(setting, contents, 63) = '\0';
    return result != FILE_GONE;
}

struct own_limits own_limits_read(const struct cgroup_files *files)
{
    char quota[64], period[64], memory[64], pids[64];
    struct own_limits own = {0};

    if (read_own(files, FILE_CPU_LIMIT, quota) && read_own(files, FILE_V1_CPU_PERIOD, period))
        own.cpus = (struct own_limit){true, parse_cpus(quota, period)};
    if (read_own(files, FILE_MEMORY_LIMIT, memory))
        own.memory_bytes = (struct own_limit){true, (double)parse_limit(memory)};
    if (read_own(files, FILE_PIDS_LIMIT, pids))
        own.pids = (struct own_limit){true, (double)parse_limit(pids)};
    return own;
}

void limits_above_refresh(struct limits_above *above, const struct cgroup_files *holders_files)
{
    const struct own_limits held = own_limits_read(holders_files);
    struct limits *limits = &above->limits;

    if (above->holders.of[CONTROLLER_CPU].directory && held.cpus.is_known) {
        limits->cpus = held.cpus.value;
        limits->parent_cpus = limits->cpus_inherited ? limits->cpus : 0;
    }
    if (above->holders.of[CONTROLLER_MEMORY].directory && held.memory_bytes.is_known)
        limits->memory_bytes = (uint64_t)held.memory_bytes.value;
}

/* Where the two are equal, the container's own is the one to raise first. */
static bool own_applies(struct own_limit own, double above)
{
    return own.value > 0 && !is_tighter(above, own.value);
}

void limits_update(struct limits *limits, struct limits above, struct own_limits own)
{
    struct limits before = *limits;

    if (own.cpus.is_known) {
        limits->cpus = own_applies(own.cpus, above.cpus) ? own.cpus.value : above.cpus;
        limits->cpus_inherited = !own_applies(own.cpus, above.cpus) && above.parent_cpus > 0;
    }
    if (own.memory_bytes.is_known) {
        bool applies = own_applies(own.memory_bytes, (double)above.memory_bytes);

        limits->memory_bytes = applies ? (uint64_t)own.memory_bytes.value : above.memory_bytes;
        limits->memory_inherited = !applies && above.memory_inherited && above.memory_bytes;
    }
    if (own.pids.is_known)
        limits->pids = own_applies(own.pids, (double)above.pids) ? (uint64_t)own.pids.value : above.pids;
    limits->parent_cpus = above.parent_cpus;
    limits->are_known |= own.cpus.is_known && own.memory_bytes.is_known && own.pids.is_known;

    /* A limit of CPUs may have passed through JSON, and lost its last digit. */
    bool cpus_differ = limits->cpus > before.cpus * 1.001 || before.cpus > limits->cpus * 1.001;
    limits->have_changed |= before.are_known && (cpus_differ || limits->memory_bytes != before.memory_bytes);
}
