/*
 * Finds the part of each count that belongs to the runtime's set-up, before the program's exec.
 *
 * No process can read a counter at that very moment. So each event gets a second counter on the first process, its
 * "exec counter", which the kernel enables at the exec, as it does for perf stat. At any later time the set-up is the
 * count less the exec counter's. The exec counters are closed as soon as the set-up is known.
 */
#pragma once

#include "counters/time_inflation.h"
#include "source/source.h"

struct exec_split {
    uint64_t exec_ns; /* CLOCK_MONOTONIC; 0 until the counts have been split, and if they cannot be */
    int recorder;     /* a perf fd for the first process's exec, forks and exit; -1 once those are not awaited */
    int status_file;  /* /proc/PID/stat of a process that is known to be the runtime's; or -1 */

    struct perf_event_mmap_page *buffer;
    struct counters exec_counters;
    struct time_inflation inflation; /* for counters on a cgroup; the caller initialises it */
    struct pair *pairs;              /* one for each counter that is split */
    uint64_t setup_cpu_ns;
    struct first_process_records {
        uint64_t exec_ns, exit_ns;
        bool has_mapped_program, has_exited;
        unsigned forks_before, forks_after;
    } seen;
};

#define EXEC_SPLIT_NONE ((struct exec_split){.recorder = -1, .status_file = -1})

/* Opens the exec counters for `counters`. If that fails, `recorder` is -1 and the set-up stays unknown. */
void exec_split_open(struct arena *arena, const struct source_target *target, const struct counters *counters,
                     struct exec_split *split);
/* Reads the recorder, cheaply. After the exec, sets each tally's set-up, and the exec's time in `source->counts`. */
void exec_split_drain(struct exec_split *split, struct counters *counters, struct source *source);
/* Call in place of counters_read. Also refines the set-up, and closes the exec counters that have served. */
void exec_split_read(struct exec_split *split, struct counters *counters);
void exec_split_close(struct exec_split *split);
