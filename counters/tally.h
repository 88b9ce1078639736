/* A tally adds up one event's readings from the CPUs of one PMU, and scales them to make up for multiplexing. */
#pragma once

#include "base/json_writer.h"
#include "model/number.h"

/* What read(2) gives for a perf event: its totals since it was opened. */
struct reading {
    uint64_t value, enabled_ns, running_ns;
};

struct tally {
    struct count count;
    uint64_t unseen_ns; /* time without a counter, for which there is no rate yet to estimate from */
    bool failed;        /* the latest read failed on some CPU */
    bool evicted;       /* a pinned event lost its counter */
    bool unscaled;      /* never scaled, since time not running may have been spent on another kind of core */
    const char *gap;    /* why this count alone may be too low, or NULL */
    const char *doubt;  /* why it is only an estimate although it was not scaled, or NULL */
    struct setup_part setup;
    struct {
        double step_ns, step_squares; /* the sum of the CPUs' times in this reading, and of their squares */
        double ns, weighted_ns;
    } spread;
    size_t cpus;
    struct reading *last; /* the latest reading of each CPU */
};
typedef LIST(struct tally) tally_list;

/* Appends an empty tally for `cpus` CPUs. The result is valid until the next is appended. */
struct tally *tally_add(struct arena *arena, tally_list *tallies, size_t cpus);
/* Adds the increase since the last reading of `cpu`, an index below `cpus`. The count never decreases. */
void tally_update(struct tally *tally, size_t cpu, struct reading now);
/* Ends a round of tally_update calls, and estimates the count for CPUs that had no counter during the round. */
void tally_settle(struct tally *tally);
/* The effective number of CPUs that the event ran on between readings, averaged by time. 0 if it never ran. */
double tally_cpu_spread(const struct tally *tally);
/*
 * Subtracts `ns` from the enabled time, keeping the coverage. Returns `ns`; or 0, with no change, if too little is
 * left.
 */
uint64_t tally_shorten(struct tally *tally, uint64_t ns);
/* Whether the event lacked a hardware counter for more than a thousandth of its enabled time. */
bool was_multiplexed(const struct count *count);

/* The part that the runtime's set-up caused, from a reading at the exec. Unknown if the event had not run by then. */
struct setup_part setup_of_reading(struct reading at_exec);
/* Estimates the set-up's part from its CPU time, assuming that it had the event rate of the whole run. */
struct setup_part setup_by_time(const struct count *whole, uint64_t setup_cpu_ns);

/* Writes what tally_restore needs as one item of a JSON array: null, unless the event was multiplexed. */
void tally_save(const struct tally *tally, struct json_writer *writer);
/* Restores what tally_save wrote into an empty tally. `saved` may be NULL. */
void tally_restore(struct tally *tally, const struct json *saved);
