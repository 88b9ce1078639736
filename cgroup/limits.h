/* Reads one cgroup's limits on CPU time, memory and processes, and how much each limit has held its tasks back. */
#pragma once

#include "cgroup/files.h"
#include "model/resource.h"

enum limit_kind { LIMIT_CPU, LIMIT_MEMORY, LIMIT_PIDS, LIMIT_KINDS };

struct limit {
    bool is_known;      /* false once its cgroup has gone */
    double value;       /* in CPUs, bytes or pids; 0 for no limit */
    uint64_t period_ns; /* of a CPU limit */
};

/* Where the kernel keeps each kind of limit. */
extern const struct limit_type {
    enum controller controller;
    enum cgroup_file file;          /* holds the limit; a cgroup without this file lacks the controller */
    unsigned more_files, hit_files; /* sets of files: what else limit_read needs, and what limit_hits needs */
} limit_types[LIMIT_KINDS];

/* The set of files that limit_read needs. */
unsigned limit_files(enum limit_kind kind);

/* Reads a limit from the open `files`. A cgroup that lacks the controller has no limit. */
struct limit limit_read(const struct cgroup_files *files, enum limit_kind kind);
/*
 * Reads the hits of this cgroup's own limit: nanoseconds of throttling, charges that met the memory limit, or refused
 * forks. On v1 and before Linux 6.11, it counts its own tasks' forks, whichever limit refused them. False if it is
 * gone.
 */
bool limit_hits(const struct cgroup_files *files, enum limit_kind kind, uint64_t *hits);
/* The longest time for which a CPU limit can throttle a task at once; 0 for no limit. */
uint64_t limit_longest_stall_ns(struct limit cpus);
/* Whether `limit` is lower than `known`, where 0 stands for no limit. */
static inline bool limit_is_tighter(double limit, double known)
{
    return limit > 0 && (!(known > 0) || limit < known);
}

/* Parses the throttled time in cpu.stat or cpu.stat.local, on v1 or v2. False if it is not there. */
bool throttling_parse(const char *contents, uint64_t *throttled_ns);
/* Whether the `contents` of memory.oom_control show a task that waits because the OOM killer is disabled. */
bool oom_control_tells_of_hang(const char *contents);
