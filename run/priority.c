#include "run/priority.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/resource.h>

enum { LOWEST_REAL_TIME = 1 };

/* The kernel kills a keeper that runs this long at real-time priority without blocking. */
#define LONGEST_RUN_US (5 * SECOND / MICROSECOND)

bool priority_prepare(void)
{
    /* RLIMIT_RTPRIO lets the keeper raise its priority again after it has dropped its capabilities. */
    const struct rlimit highest = {LOWEST_REAL_TIME, LOWEST_REAL_TIME}, longest = {LONGEST_RUN_US, LONGEST_RUN_US};

    return setrlimit(RLIMIT_RTPRIO, &highest) == 0 && setrlimit(RLIMIT_RTTIME, &longest) == 0;
}

void priority_raise(void)
{
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){LOWEST_REAL_TIME});
}

void priority_lower(void)
{
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

bool priority_raise_for_hooks(void)
{
    priority_prepare();
    /* Round-robin, so that a runaway hook leaves CPU time to the process that would kill it. */
    return sched_setscheduler(0, SCHED_RR, &(struct sched_param){LOWEST_REAL_TIME}) == 0;
}
