/*
 * Detects counts that are too low to be true. A hypervisor may accept an event and count nothing, and so does an Arm
 * CPU for a code that it lacks. Neither reports an error, so only the count can tell.
 */
#pragma once

#include "model/number.h"
#include "pmu/event.h"

/* The least that an event counts while a program runs, from weak to strong. Stored, so never renumber. */
enum least_count {
    LEAST_ZERO,         /* a count of zero can be trusted */
    LEAST_UNKNOWN,      /* zero may be true, or the event may not work here */
    LEAST_SOME,         /* every program causes this event */
    LEAST_INSTRUCTIONS, /* this and LEAST_CYCLES also have a minimum rate */
    LEAST_CYCLES,
};

enum least_count least_count_of(const struct event *event);

/* STATUS_COUNTED if `count` is plausible. Else STATUS_UNSUPPORTED or STATUS_INCOMPLETE, with a static `reason`. */
enum status least_count_judge(enum least_count least, const struct count *count, const char **reason);
