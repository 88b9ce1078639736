/* Keeps a container's cgroup files open, because at its exit there may be only microseconds left to read them. */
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

/* A set of files is an unsigned with one bit for each file. FILE_BIT(CPU_TIME) is the bit of FILE_CPU_TIME. */
#define FILE_BIT(file) (1U << FILE_##file)

enum file_result {
    FILE_READ,
    FILE_NO_CGROUP, /* the container has no cgroup of its own for the file's controller */
    FILE_ABSENT,    /* the kernel is too old, or the controller is off */
    FILE_DENIED,
    FILE_GONE, /* the cgroup has been removed, or this process cannot see it */
};

struct cgroup_files {
    int fds[FILE_COUNT];
    enum file_result open_results[FILE_COUNT]; /* FILE_READ if the file was opened; else why not */
    int versions[FILE_COUNT];                  /* of each file's cgroup: 1 or 2 */
};

/* Room for memory.stat, and for io.stat with a hundred disks. */
typedef char file_contents[16384];

/* Opens the set `wanted`; other files read as FILE_ABSENT. Close `files` with cgroup_files_close. */
void cgroup_files_open(const struct controllers *controllers, unsigned wanted, struct cgroup_files *files);
/* Like cgroup_files_open, for the one cgroup whose directory fd is given. With -1, the files read as FILE_GONE. */
void cgroup_files_open_at(int directory, int version, unsigned wanted, struct cgroup_files *files);
void cgroup_files_close(struct cgroup_files *files);
/* Reads a file with one system call, and allocates nothing. `contents` is "" unless the result is FILE_READ. */
enum file_result cgroup_file_read(const struct cgroup_files *files, enum cgroup_file file, file_contents contents);

/* Each file's controller, and its names on cgroup v2 and v1. A name is NULL if that version has no such file. */
extern const struct cgroup_file_type {
    enum controller controller;
    const char *v2, *v1;
} cgroup_file_types[FILE_COUNT];

/* Parses the number after `key` at the start of a line, as in "oom_kill 2". False if there is no such line. */
bool keyed_number(const char *contents, const char *key, uint64_t *number);
