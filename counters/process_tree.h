/*
 * Follows a process and its descendants through the kernel's records of their forks, execs and exits, to learn what
 * their inherited counters have missed.
 *
 * The kernel takes the counters from a process that execs a program with other privileges, or one that it may not read.
 * It does so between recording the exec and mapping the program, so such an exec is the one that no record of a new
 * vDSO follows. Counting both needs no order among the CPUs' buffers.
 */
#pragma once

#include "base/error.h"
#include "base/ranges.h"

#include <sys/types.h>

struct family {
    ranges fds;       /* one for each CPU; readable when its buffer fills, and hung up when all processes have gone */
    ranges other_fds; /* of the threads after the first, which write to the same buffers */
    LIST(struct perf_event_mmap_page *) buffers;
    uint64_t processes, threads; /* that were started */
    uint64_t execs, vdsos;
    bool has_lost_records;
};

/* The threads that a process and its descendants have now; the process itself is first. */
ranges family_threads(struct arena *arena, pid_t pid);
/* Follows those threads, and all that they start. Holds nothing after a failure. */
int family_follow(struct arena *arena, ranges threads, ranges cpus, struct family *family, struct error *error);
/* Takes in the records that have come. */
void family_drain(struct family *family);
/* The same, then whether a process has lost its counters. Waits a few milliseconds for an exec that is under way. */
bool family_has_escapee(struct family *family);
/* Whether no process that is followed is left. */
bool family_has_gone(const struct family *family);
void family_close(struct family *family);
