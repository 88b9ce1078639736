/*
 * A timeline says how a number grew during a run. It is an array of TIMELINE_POINTS amounts, one for each step of equal
 * length. When the run outgrows the array, neighbouring points merge and the step doubles, so the size is constant.
 * Offsets are in nanoseconds from the run's start.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { TIMELINE_POINTS = 32, TIMELINE_FIRST_STEP_NS = 125000000 };

/* What the timelines of one report have in common. */
struct timeline {
    uint64_t step_ns;
    uint64_t
        readings; /* how often the numbers were read; with fewer than two, the timelines are flat and say nothing */
};

/* The step that a run of that duration has. */
uint64_t timeline_step(uint64_t duration_ns);
/* How many of the points are in use. */
size_t timeline_points(uint64_t step_ns, uint64_t duration_ns);
/* The length of one point in seconds, which turns its amount into a rate. The last point may be short. */
double timeline_seconds(uint64_t step_ns, uint64_t duration_ns, size_t point);
/* Spreads `amount` evenly between two offsets, after merging points from `old_step_ns` to the step that `to_ns` needs.
 */
void timeline_add(double *points, uint64_t old_step_ns, uint64_t from_ns, uint64_t to_ns, double amount);
/* The amount from an offset to the run's end, if the rate within each step was even. */
double timeline_since(const double *points, uint64_t step_ns, uint64_t duration_ns, uint64_t from_ns);
/* Fills the zeroed `window` with the timeline of the time after `from_ns`, in which the number grew by `amount`. */
void timeline_window(const double *points, uint64_t duration_ns, uint64_t from_ns, double amount, double *window);

/*
 * The kernel adds a stall to its total only when the stall ends, so one step may get more than it can hold. These two
 * move that surplus to earlier steps, and keep the sum. `running` has the container's CPU time in each step.
 */
void timeline_spread_throttling(double *points, const double *running, uint64_t duration_ns, uint64_t longest_stall_ns);
void timeline_spread_pressure(double *points, uint64_t duration_ns);
