/* The process that selftest counts: a child that works on request, in a cgroup of its own where it can have one. */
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

/* How many steps a workload took, by its own account. Of time in ns, that is known only between two bounds. */
struct steps {
    uint64_t least, most; /* 0 if it cannot be done here */
};

struct test_subject {
    pid_t pid;
    int socket;
    struct cgroup cgroup;
    const char *cgroup_problem; /* why it has none, or NULL */
};

#define TEST_SUBJECT_NONE                                                                                              \
    {                                                                                                                  \
        .socket = -1                                                                                                   \
    }

int test_subject_start(struct arena *arena, struct test_subject *subject, struct error *error);
/* Ends the child, and removes its cgroup. */
void test_subject_stop(struct test_subject *subject);

/* Has it move to that CPU, and do whatever must come before the workload and is not to be counted. */
int test_subject_prepare(const struct test_subject *subject, enum work work, int cpu, struct error *error);
int test_subject_work(const struct test_subject *subject, struct steps *steps, struct error *error);

const char *work_name(enum work work);
/* For one that gave no steps. */
const char *work_obstacle(enum work work);
