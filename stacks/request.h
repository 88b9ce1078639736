/* What to record of a container. */
#pragma once

#include "cgroup/cgroup.h"
#include "pmu/event.h"

struct stack_request {
    const char *symbolizer;    /* the path of that program */
    ranges cpus;               /* the online CPUs */
    const struct event *event; /* to sample besides CPU time; or NULL */
    size_t runs;               /* of how many the mean is stored, which must fit one report; at least 1 */
    bool counts_system_calls;
    bool removes_jit_files; /* the caller has turned perf maps on, so the files that this leaves are not the user's */
    uint64_t delay_ns;      /* leaves out this much of the start */
};
