/* A number: one named value of a run, such as the count of a perf event or the cgroup's peak of memory. */
#pragma once

#include "base/arena.h"
#include "model/status.h"

#include <stdint.h>

#define COUNT_OVERFLOW_REASON "it is too large for 64 bits, and stopped at the largest value that they hold"

/* A count as perf_event_open(2) gives it. A number that is no perf event sets only `value`. */
struct count {
    uint64_t value; /* `raw`, scaled up for the time in which the event had no hardware counter */
    uint64_t raw, enabled_ns, running_ns;
};

/* Adds `more` to `sum`, member by member. A member that would overflow stays at UINT64_MAX. */
void count_add(struct count *sum, const struct count *more);
/* Subtracts member by member, and stops at 0. */
struct count count_subtract(const struct count *later, const struct count *earlier);
/* Whether `value` has stopped at UINT64_MAX. */
bool count_has_overflowed(const struct count *count);
/* Rounds to the nearest integer from 0 to UINT64_MAX. NaN gives 0. */
uint64_t count_round(double number);
/* The share of its enabled time, from 0 to 1, in which the event had a hardware counter; 1 if it was never enabled. */
double count_coverage(const struct count *count);

/* How a number merges over several runs: counters are summed, and peaks take the maximum. */
enum number_kind { KIND_COUNTER, KIND_PEAK };

/* Describes a number that a source emits. */
struct number_type {
    const char *name;
    const char *unit; /* "ns" and "bytes" are shown as times and sizes; "" is a plain count */
    enum number_kind kind;
    const char *description; /* a phrase for people, with a capital letter and no full stop */
};

/* The part of a counter that the runtime's set-up caused before the program's exec. For a peak, its value at the exec.
 */
struct setup_part {
    bool is_known;
    uint64_t value;
    uint64_t error; /* by how much `value` may be off, either way; 0 if it is exact */
};

/* What a source has measured for one number. `{.value = 7}` is an exact 7. */
struct measurement {
    uint64_t value;
    enum status status;
    bool is_upper_bound; /* something other than the program may have reached this peak; `status` is STATUS_SCALED */
    const char *reason;  /* why the status is not STATUS_COUNTED; else NULL */
    struct setup_part setup;
};

struct pmu_count {
    const char *pmu;
    struct count count;
};

/* A number in a report. It owns none of its strings. */
struct number {
    const char *name, *unit, *reason;
    enum status status;
    int group;    /* the index of its perf event group; -1 for none */
    double scale; /* multiplies the count to give a value in `unit`; 1 for most numbers, and never 0 */
    struct count count;
    LIST(struct pmu_count) pmu_counts; /* each PMU's share, for an event that is counted on several */
    double *points;                    /* its timeline (see timeline.h), or NULL */
    double spread;                     /* in a mean: the relative standard error. Not stored. */
    enum number_kind kind;
    unsigned history_column; /* 1 + its column in the report's history (see history.h); 0 for none */
    struct setup_part setup;
    bool is_upper_bound;     /* as in struct measurement */
    const char *description; /* NULL for a perf event */
};

typedef LIST(struct number) number_list;

/* The value in the number's unit; NaN if it has none. */
double number_value(const struct number *number);
/* Whether the number is called `name`, with or without perf modifiers such as ":u". */
bool number_is_named(const struct number *number, const char *name);
/* The first number that is called exactly `name`, or NULL. */
struct number *numbers_find(number_list numbers, const char *name);
