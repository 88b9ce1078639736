#include "cgroup/files.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

static const struct {
    enum controller controller;
    const char *v2, *v1;
} names[FILE_COUNT] = {
    [FILE_EVENTS] = {CONTROLLER_CORE, "cgroup.events", NULL},
    [FILE_CPU_TIME] = {CONTROLLER_CORE, "cpu.stat", NULL},
    [FILE_V1_CPU_TIME] = {CONTROLLER_CPUACCT, NULL, "cpuacct.usage"},
    [FILE_V1_CPU_TICKS] = {CONTROLLER_CPUACCT, NULL, "cpuacct.stat"},
    [FILE_THROTTLING] = {CONTROLLER_CPU, "cpu.stat", "cpu.stat"},
    [FILE_LOCAL_THROTTLING] = {CONTROLLER_CPU, "cpu.stat.local", "cpu.stat.local"},
    [FILE_CPU_PRESSURE] = {CONTROLLER_CORE, "cpu.pressure", NULL},
    [FILE_MEMORY_PRESSURE] = {CONTROLLER_CORE, "memory.pressure", NULL},
    [FILE_IO_PRESSURE] = {CONTROLLER_CORE, "io.pressure", NULL},
    [FILE_MEMORY_PEAK] = {CONTROLLER_MEMORY, "memory.peak", "memory.max_usage_in_bytes"},
    [FILE_MEMORY_STAT] = {CONTROLLER_MEMORY, "memory.stat", "memory.stat"},
    [FILE_MEMORY_EVENTS] = {CONTROLLER_MEMORY, "memory.events", "memory.oom_control"},
    [FILE_IO_STAT] = {CONTROLLER_IO, "io.stat", "blkio.throttle.io_service_bytes_recursive"},
    [FILE_PIDS_PEAK] = {CONTROLLER_PIDS, "pids.peak", "pids.peak"},
    [FILE_CPU_LIMIT] = {CONTROLLER_CPU, "cpu.max", "cpu.cfs_quota_us"},
    [FILE_V1_CPU_PERIOD] = {CONTROLLER_CPU, NULL, "cpu.cfs_period_us"},
    [FILE_MEMORY_LIMIT] = {CONTROLLER_MEMORY, "memory.max", "memory.limit_in_bytes"},
    [FILE_PIDS_LIMIT] = {CONTROLLER_PIDS, "pids.max", "pids.max"},
};

enum controller cgroup_file_controller(enum cgroup_file file)
{
    return names[file].controller;
}

const char *cgroup_file_name(enum cgroup_file file, int version)
{
    return version == 1 ? names[file].v1 : names[file].v2;
}

/* A cgroup that is being removed loses its controllers' files first, and this one last. */
static enum file_result explain_refusal(int directory)
{
    if (errno == EACCES || errno == EPERM)
        return FILE_DENIED;
    if (errno != ENOENT)
        return FILE_GONE;
    return faccessat(directory, "cgroup.procs", F_OK, 0) == 0 ? FILE_ABSENT : FILE_GONE;
}

static void open_files_of(const struct cgroup *cgroup, enum controller controller, enum cgroup_file first,
                          struct cgroup_files *files)
{
    SCOPED_FD directory = cgroup->directory ? cgroup_open(cgroup, &(struct error){0}) : -1;

    for (enum cgroup_file file = first; file < FILE_COUNT; file++) {
        const char *name = cgroup_file_name(file, cgroup->version);

        if (names[file].controller != controller)
            continue;
        files->versions[file] = cgroup->version;
        files->fds[file] = directory >= 0 && name ? openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        if (files->fds[file] >= 0)
            files->openings[file] = FILE_READ;
        else if (!cgroup->directory)
            files->openings[file] = FILE_NO_CGROUP;
        else if (!name)
            files->openings[file] = FILE_ABSENT;
        else
            files->openings[file] = directory < 0 ? FILE_GONE : explain_refusal(directory);
    }
}

void cgroup_files_open(const struct controllers *controllers, struct cgroup_files *files)
{
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        open_files_of(&controllers->of[controller], controller, 0, files);
}

void cgroup_files_open_limits(const struct controllers *controllers, struct cgroup_files *files)
{
    for (enum cgroup_file file = 0; file < FILE_CPU_LIMIT; file++) {
        files->fds[file] = -1;
        files->openings[file] = FILE_ABSENT;
    }
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        open_files_of(&controllers->of[controller], controller, FILE_CPU_LIMIT, files);
}

void cgroup_files_close(struct cgroup_files *files)
{
    for (enum cgroup_file file = 0; file < FILE_COUNT; file++)
        if (files->openings[file] == FILE_READ)
            fd_close(&files->fds[file]);
}

enum file_result cgroup_file_read(const struct cgroup_files *files, enum cgroup_file file, file_contents contents)
{
    contents[0] = '\0';
    if (files->openings[file] != FILE_READ)
        return files->openings[file];

    ssize_t got = pread(files->fds[file], contents, sizeof(file_contents) - 1, 0);
    if (got < 0) /* pressure files that are switched off may still be there */
        return errno == EOPNOTSUPP ? FILE_ABSENT : FILE_GONE;
    contents[got] = '\0';
    return FILE_READ;
}

bool keyed_number(const char *contents, const char *key, uint64_t *number)
{
    for (const char *at = contents; (at = strstr(at, key)); at++) {
        if ((at == contents || at[-1] == '\n') && at[strlen(key)] == ' ') {
            *number = strtoull(at + strlen(key), NULL, 10);
            return true;
        }
    }
    return false;
}
