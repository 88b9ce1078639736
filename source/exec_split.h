/*
 * Finds the part of each count that is from before the program's exec.
 *
 * No process can read a counter at that very moment. So each event gets a twin on the first process, which the kernel
 * itself starts at the exec, as it does for perf stat. At any later time the set-up is the count less its twin's. The
 * twins are closed as soon as that is known.
 */
#pragma once

#include "counters/time_inflation.h"
#include "source/source.h"

struct exec_split {
    uint64_t exec_ns; /* CLOCK_MONOTONIC; 0 until the counts have been split, and if they cannot be */
    int recorder;     /* readable when there is news; -1 once none is awaited */
    int status_file;  /* /proc/PID/stat of a process that is known to be the runtime's; or -1 */

    struct perf_event_mmap_page *buffer;
    struct counters twins;
    struct time_inflation inflation; /* for counters on a cgroup; its user sets it up */
    struct twin *twin_of;            /* one for each counter that is split */
    uint64_t setup_cpu_ns;
    struct first_process_news {
        uint64_t exec_ns, exit_ns;
        bool has_mapped_program, has_exited;
        unsigned forks_before, forks_after;
    } news;
};

#define EXEC_SPLIT_NONE                                                                                                \
    {                                                                                                                  \
        .recorder = -1, .status_file = -1                                                                              \
    }

/* Leaves the set-up unknown if the twins cannot be opened. */
void exec_split_open(struct arena *arena, const struct source_target *target, const struct counters *counters,
                     struct exec_split *split);
/* Cheap. Once the exec has come, it gives the tallies of `counters` their set-up, and tells `source` of it. */
void exec_split_drain(struct exec_split *split, struct counters *counters, struct source *source);
/* In place of counters_read. */
void exec_split_read(struct exec_split *split, struct counters *counters);
void exec_split_close(struct exec_split *split);
