/*
 * The time by which a store's reports age. One stop under a clock that has leapt ahead must not remove them all, so the
 * wall clock is checked against a report from before any recent leap, and the machine's uptime since. If it is more
 * than a day ahead of that, the store goes by the report. Time in which the machine was off interim_tests like a leap
 * too.
 *
 * The wall clock is believed again once a report that was written under it is old enough to be that reference.
 */
#pragma once

#include "base/arena.h"

/* `names` are the store's own files. The reference is a week old, or `max_age_ns` if that is less. */
uint64_t store_clock_now(int dir, strings names, uint64_t max_age_ns);
