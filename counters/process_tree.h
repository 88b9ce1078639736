/*
 * Follows a process and its descendants through perf's records of forks, execs and exits, to learn what their inherited
 * counters have missed.
 *
 * The kernel detaches the counters of a process that execs a program with other privileges, or a program that it may
 * not read. This happens after the exec is recorded and before the vDSO is mapped. So more exec records than vDSO
 * records mean that a process has lost its counters, in whatever order the CPUs' buffers are read.
 */
#pragma once

#include "base/error.h"
#include "base/process.h"
#include "base/ranges.h"

#include <sys/types.h>

struct process_tree {
    LIST(int) fds; /* one for each CPU; readable when its buffer fills, and hung up when all processes have gone */
    LIST(int) other_fds; /* of the threads after the first, which write to the same buffers */
    LIST(struct perf_event_mmap_page *) buffers;
    uint64_t processes, threads; /* how many have been started */
    uint64_t execs, vdsos;
    bool has_lost_records; /* a buffer overflowed, so the counts above, and what follows from them, may be wrong */
};

/* The ids of all current threads of `pid` and its descendants, with `pid` first; the others are in no order. */
pid_list process_tree_threads(struct arena *arena, pid_t pid);
/*
 * Overwrites `*tree`, and follows `threads` and all that they start, on `cpus`. `threads` must not be empty. Its first
 * thread must be alive, and any other that has ended is skipped. Fails if an event or buffer is refused, and then holds
 * none.
 */
int process_tree_follow(struct arena *arena, pid_list threads, ranges cpus, struct process_tree *tree,
                        struct error *error);
/* Reads the waiting records into the counts above. Does not block. */
void process_tree_drain(struct process_tree *tree);
/* Drains, and returns whether a process has lost its counters. Waits up to 5 ms for an exec that is under way. */
bool process_tree_has_lost_counters(struct process_tree *tree);
/* Whether every followed process has ended. True for a tree that follows none, such as a closed one. */
bool process_tree_has_ended(const struct process_tree *tree);
void process_tree_close(struct process_tree *tree);
