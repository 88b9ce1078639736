/*
 * How little an event can truly count while its container runs. A hypervisor may accept an event and count nothing, and
 * so does an Arm CPU with a code that it does not have. Neither gives an error, so only the count can tell.
 */
#pragma once

#include "model/number.h"
#include "pmu/event.h"

/* From the weakest claim to the strongest. A run's files store these numbers. */
enum least_count {
    LEAST_ZERO,         /* a zero is true */
    LEAST_UNKNOWN,      /* a zero may be true, or the event may not count here */
    LEAST_SOME,         /* every program causes some */
    LEAST_INSTRUCTIONS, /* and no CPU runs fewer than a certain rate of these two */
    LEAST_CYCLES,
};

enum least_count least_count_of(const struct event *event);

/* STATUS_COUNTED if the count is plausible. Otherwise STATUS_UNSUPPORTED or STATUS_INCOMPLETE, and the reason. */
enum status least_count_judge(enum least_count least, const struct count *count, const char **reason);
