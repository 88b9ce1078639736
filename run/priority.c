#include "run/priority.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/resource.h>

enum { LOWEST_REAL_TIME = 1 };

/* The kernel kills a keeper that runs for so long at that priority without a pause. */
#define LONGEST_RUN_US (5 * SECOND / MICROSECOND)

struct priority priority_prepare(void)
{
    /* With this limit it can rise again once it has no capabilities. */
    const struct rlimit highest = {LOWEST_REAL_TIME, LOWEST_REAL_TIME}, longest = {LONGEST_RUN_US, LONGEST_RUN_US};

    return (struct priority){setrlimit(RLIMIT_RTPRIO, &highest) == 0 && setrlimit(RLIMIT_RTTIME, &longest) == 0};
}

void priority_raise(struct priority priority)
{
    if (priority.may_rise)
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){LOWEST_REAL_TIME});
}

void priority_lower(void)
{
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

bool priority_raise_for_hooks(void)
{
    priority_prepare();
    /* In turns, so that a hook that runs away leaves the CPU to those who would kill it. */
    return sched_setscheduler(0, SCHED_RR, &(struct sched_param){LOWEST_REAL_TIME}) == 0;
}
