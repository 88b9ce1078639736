/*
 * How a run's counts were spread over its life: at most TIMELINE_POINTS equal steps, the last of which ends with the
 * run. When the run outgrows them, neighbours merge and the step doubles, so its size never depends on its length.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TIMELINE_POINTS = 32, TIMELINE_FIRST_STEP_NS = 125000000 };

struct timeline {
    uint64_t step_ns;
    uint64_t readings; /* with fewer than two, nothing is known of the shape */
};

/* The step that a run of that length has. */
uint64_t timeline_step(uint64_t duration_ns);
size_t timeline_points(uint64_t step_ns, uint64_t duration_ns);

/* `points` holds the TIMELINE_POINTS counts of one event. Adds what was counted between two offsets, evenly. */
void timeline_add(double *points, uint64_t old_step_ns, uint64_t from_ns, uint64_t to_ns, double amount);
/* What was counted from an offset on, taking each step to be even. */
double timeline_since(const double *points, uint64_t step_ns, uint64_t duration_ns, uint64_t from_ns);
/* The length of one point, to turn counts into rates and back. */
double timeline_seconds(uint64_t step_ns, uint64_t duration_ns, size_t point);

/*
 * These two are for totals to which the kernel adds a stall only when it ends. Each moves what a step cannot hold into
 * the steps before it, and keeps the sum. `running` has the CPU time of each step.
 */
void timeline_spread_throttling(double *points, const double *running, uint64_t duration_ns, uint64_t longest_stall_ns);
void timeline_spread_pressure(double *points, uint64_t duration_ns);
