#include "cgroup/files.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

const struct cgroup_file_type cgroup_file_types[FILE_COUNT] = {
    [FILE_EVENTS] = {CONTROLLER_CORE, "cgroup.events", NULL},
    [FILE_CPU_TIME] = {CONTROLLER_CORE, "cpu.stat", NULL},
    [FILE_V1_CPU_TIME] = {CONTROLLER_CPUACCT, NULL, "cpuacct.usage"},
    [FILE_V1_CPU_TICKS] = {CONTROLLER_CPUACCT, NULL, "cpuacct.stat"},
    [FILE_THROTTLING] = {CONTROLLER_CPU, "cpu.stat", "cpu.stat"},
    [FILE_LOCAL_THROTTLING] = {CONTROLLER_CPU, "cpu.stat.local", "cpu.stat.local"},
    [FILE_CPU_PRESSURE] = {CONTROLLER_CORE, "cpu.pressure", NULL},
    [FILE_MEMORY_PRESSURE] = {CONTROLLER_CORE, "memory.pressure", NULL},
    [FILE_IO_PRESSURE] = {CONTROLLER_CORE, "io.pressure", NULL},
    [FILE_MEMORY_USAGE] = {CONTROLLER_MEMORY, "memory.current", "memory.usage_in_bytes"},
    [FILE_MEMORY_PEAK] = {CONTROLLER_MEMORY, "memory.peak", "memory.max_usage_in_bytes"},
    [FILE_MEMORY_STAT] = {CONTROLLER_MEMORY, "memory.stat", "memory.stat"},
    [FILE_MEMORY_EVENTS] = {CONTROLLER_MEMORY, "memory.events", "memory.oom_control"},
    [FILE_MEMORY_LOCAL_EVENTS] = {CONTROLLER_MEMORY, "memory.events.local", "memory.oom_control"},
    [FILE_V1_MEMORY_FAILURES] = {CONTROLLER_MEMORY, NULL, "memory.failcnt"},
    [FILE_V1_SWAP_FAILURES] = {CONTROLLER_MEMORY, NULL, "memory.memsw.failcnt"},
    [FILE_OOM_GROUP] = {CONTROLLER_MEMORY, "memory.oom.group", NULL},
    [FILE_IO_STAT] = {CONTROLLER_IO, "io.stat", "blkio.throttle.io_service_bytes_recursive"},
    [FILE_PIDS_PEAK] = {CONTROLLER_PIDS, "pids.peak", "pids.peak"},
    [FILE_PIDS_EVENTS] = {CONTROLLER_PIDS, "pids.events", "pids.events"},
    [FILE_PIDS_LOCAL_EVENTS] = {CONTROLLER_PIDS, "pids.events.local", NULL},
    [FILE_CPU_LIMIT] = {CONTROLLER_CPU, "cpu.max", "cpu.cfs_quota_us"},
    [FILE_V1_CPU_PERIOD] = {CONTROLLER_CPU, NULL, "cpu.cfs_period_us"},
    [FILE_MEMORY_LIMIT] = {CONTROLLER_MEMORY, "memory.max", "memory.limit_in_bytes"},
    [FILE_PIDS_LIMIT] = {CONTROLLER_PIDS, "pids.max", "pids.max"},
};

/* Classifies errno after a failed open. A cgroup that is being removed loses cgroup.procs after its other files. */
static enum file_result explain_refusal(int directory)
{
    if (errno == EACCES || errno == EPERM)
        return FILE_DENIED;
    if (errno != ENOENT)
        return FILE_GONE;

    SCOPED_FD last_file = openat(directory, "cgroup.procs", O_RDONLY | O_CLOEXEC); /* a keeper has no faccessat */
    return last_file >= 0 || errno != ENOENT ? FILE_ABSENT : FILE_GONE;
}

static void open_file(int directory, int version, enum cgroup_file file, struct cgroup_files *files)
{
    const char *name = version == 1 ? cgroup_file_types[file].v1 : cgroup_file_types[file].v2;

    files->versions[file] = version;
    files->fds[file] = directory >= 0 && name ? openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (files->fds[file] >= 0)
        files->open_results[file] = FILE_READ;
    else if (!name)
        files->open_results[file] = FILE_ABSENT;
    else
        files->open_results[file] = directory < 0 ? FILE_GONE : explain_refusal(directory);
}

void cgroup_files_open_at(int directory, int version, unsigned wanted, struct cgroup_files *files)
{
    for (enum cgroup_file file = 0; file < FILE_COUNT; file++) {
        files->fds[file] = -1;
        files->open_results[file] = FILE_ABSENT;
        files->versions[file] = version;
        if (wanted & 1U << file)
            open_file(directory, version, file, files);
    }
}

static void open_files_of(const struct cgroup *cgroup, enum controller controller, unsigned wanted,
                          struct cgroup_files *files)
{
    SCOPED_FD directory = -1;

    for (enum cgroup_file file = 0; file < FILE_COUNT; file++) {
        if (cgroup_file_types[file].controller != controller || !(wanted & 1U << file))
            continue;
        if (cgroup->directory && directory < 0)
            directory = cgroup_open(cgroup, &(struct error){0});
        open_file(directory, cgroup->version, file, files);
        if (!cgroup->directory)
            files->open_results[file] = FILE_NO_CGROUP;
    }
}

void cgroup_files_open(const struct controllers *controllers, unsigned wanted, struct cgroup_files *files)
{
    cgroup_files_open_at(-1, 0, 0, files);
    for (enum controller controller = 0; controller < CONTROLLER_COUNT; controller++)
        open_files_of(&controllers->of[controller], controller, wanted, files);
}

void cgroup_files_close(struct cgroup_files *files)
{
    for (enum cgroup_file file = 0; file < FILE_COUNT; file++)
        if (files->open_results[file] == FILE_READ)
            fd_close(&files->fds[file]);
}

enum file_result cgroup_file_read(const struct cgroup_files *files, enum cgroup_file file, file_contents contents)
{
    contents[0] = '\0';
    if (files->open_results[file] != FILE_READ)
        return files->open_results[file];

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
