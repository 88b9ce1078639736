/* One cgroup's limits on CPU time, memory and processes, and how often each has held its tasks back. */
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

struct limit limit_read(const struct cgroup_files *files, enum limit_kind kind);
/*
 * What this very cgroup's limit has done: nanoseconds of throttling, charges that met the memory limit, or refused
 * forks. Before Linux 6.11 and on v1, the forks are instead those of its own tasks, whichever limit refused them.
 * Returns false if the cgroup has gone.
 */
bool limit_hits(const struct cgroup_files *files, enum limit_kind kind, uint64_t *hits);
/* For how long a CPU limit can throttle a task at a time. */
uint64_t limit_longest_stall_ns(struct limit cpus);
static inline bool limit_is_tighter(double limit, double known)
{
    return limit > 0 && (!(known > 0) || limit < known);
}

/* From a cpu.stat or a cpu.stat.local of either version. */
bool throttling_parse(const char *contents, uint64_t *throttled_ns);
/* From a memory.oom_control: whether a task waits for memory, since the OOM killer is disabled. */
bool oom_control_tells_of_hang(const char *contents);
