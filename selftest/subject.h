/* The child process that `selftest` counts. It runs workloads on request, in a cgroup of its own if possible. */
#pragma once

#include "cgroup/cgroup.h"

enum work {
    WORK_SPIN,
    WORK_FAULTS,
    WORK_MAJOR_FAULTS,
    WORK_NAPS,
    WORK_HOPS,
    WORK_SYSTEM_CALLS,
    WORK_LOOP,
    WORK_RANDOM_BRANCHES,
    WORK_STEADY_BRANCHES,
    WORK_FAR_CHASE,
    WORK_NEAR_CHASE,
    WORK_CALLS,
    WORK_COUNT,
};

/* Bounds on the steps that a workload took, by its own count. They differ only for WORK_SPIN, whose step is 1 ns. */
struct steps {
    uint64_t least, most; /* 0 if the workload cannot run here */
};

struct test_subject {
    pid_t pid;
    int socket;
    struct cgroup cgroup;
    const char *cgroup_problem; /* why the child has no cgroup of its own, or NULL */
};

#define TEST_SUBJECT_NONE ((struct test_subject){.socket = -1})

/* Forks the child. Start with TEST_SUBJECT_NONE, and call test_subject_stop even after a failure. */
int test_subject_start(struct arena *arena, struct test_subject *subject, struct error *error);
/* Ends the child, and removes its cgroup. */
void test_subject_stop(struct test_subject *subject);

/* Moves the child to `cpu`, where it does the uncounted preparation for `work`. Fails if the child has died. */
int test_subject_prepare(const struct test_subject *subject, enum work work, int cpu, struct error *error);
/* Runs the prepared workload and waits for its end. Fails if the child has died. */
int test_subject_work(const struct test_subject *subject, struct steps *steps, struct error *error);

const char *work_name(enum work work);
/* The reason to show when the workload reports no steps. */
const char *work_obstacle(enum work work);
