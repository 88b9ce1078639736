/* The files of a container's cgroups, held open: at its end there may be only microseconds to read them in. */
#pragma once

#include "cgroup/controllers.h"

enum cgroup_file {
    FILE_EVENTS,
    FILE_CPU_TIME,
    FILE_V1_CPU_TIME,
    FILE_V1_CPU_TICKS,
    FILE_THROTTLING,
    FILE_LOCAL_THROTTLING,
    FILE_CPU_PRESSURE,
    FILE_MEMORY_PRESSURE,
    FILE_IO_PRESSURE,
    FILE_MEMORY_USAGE,
    FILE_MEMORY_PEAK,
    FILE_MEMORY_STAT,
    FILE_MEMORY_EVENTS,
    FILE_MEMORY_LOCAL_EVENTS,
    FILE_V1_MEMORY_FAILURES,
    FILE_V1_SWAP_FAILURES,
    FILE_OOM_GROUP,
    FILE_IO_STAT,
    FILE_PIDS_PEAK,
    FILE_PIDS_EVENTS,
    FILE_PIDS_LOCAL_EVENTS,
    FILE_CPU_LIMIT,
    FILE_V1_CPU_PERIOD,
    FILE_MEMORY_LIMIT,
    FILE_PIDS_LIMIT,
    FILE_COUNT,
};

/* A set of files has a bit for each. */
#define FILE_BIT(file) (1U << FILE_##file)

enum file_result {
    FILE_READ,
    FILE_NO_CGROUP, /* the container has none of its own for that controller */
    FILE_ABSENT,    /* the kernel is too old, or the controller is off */
    FILE_DENIED,
    FILE_GONE, /* the cgroup has been removed, or is out of this process's sight */
};

struct cgroup_files {
    int fds[FILE_COUNT];
    enum file_result openings[FILE_COUNT];
    int versions[FILE_COUNT];
};

/* Room for memory.stat, and for io.stat with a hundred disks. */
typedef char file_contents[16384];

/* Each opens the files of the set `wanted`. The others read as FILE_ABSENT. */
void cgroup_files_open(const struct controllers *controllers, unsigned wanted, struct cgroup_files *files);
void cgroup_files_open_at(int directory, int version, unsigned wanted, struct cgroup_files *files);
void cgroup_files_close(struct cgroup_files *files);
/* Allocates nothing, and makes one system call. `contents` is "" unless it gives FILE_READ. */
enum file_result cgroup_file_read(const struct cgroup_files *files, enum cgroup_file file, file_contents contents);

enum controller cgroup_file_controller(enum cgroup_file file);
/* NULL if that version has no such file. */
const char *cgroup_file_name(enum cgroup_file file, int version);
/* The number after `key` at the start of a line, as in "oom_kill 2". */
bool keyed_number(const char *contents, const char *key, uint64_t *number);
