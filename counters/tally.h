/* Turns the readings of one event on one PMU into a count. All scaling happens here. */
#pragma once

#include "base/json_writer.h"
#include "model/number.h"

struct reading {
    uint64_t value, enabled_ns, running_ns;
};

struct tally {
    struct count count;
    uint64_t unseen_ns; /* time with no counter that nothing can be estimated for yet */
    bool failed;        /* the latest read of some CPU did */
    bool evicted;       /* a pinned event lost its counter */
    bool unscaled;      /* time not running may have been spent on another kind of core */
    const char *gap;    /* why this count alone may be too low, or NULL */
    const char *doubt;  /* why it is only an estimate although it was not scaled, or NULL */
    struct setup_part setup;
    struct {
        double step_ns, step_squares; /* of the CPUs in this reading */
        double ns, weighted_ns;
    } spread;
    size_t cpus;
    struct reading *last; /* of each CPU */
};
typedef LIST(struct tally) tally_list;

struct tally *tally_add(struct arena *arena, tally_list *tallies, size_t cpus);
/* Give each CPU's running totals, then settle. The count never goes backwards. */
void tally_update(struct tally *tally, size_t cpu, struct reading now);
void tally_settle(struct tally *tally);
/* Over how many CPUs its time was spread between two readings, as if evenly; a mean by time. 0 if it had none. */
double tally_cpu_spread(const struct tally *tally);
/* Takes up to that much out of its times, and keeps the share that it had a counter for. Returns how much. */
uint64_t tally_shorten(struct tally *tally, uint64_t ns);
/* Whether it lacked a counter for more than a thousandth of its time. */
bool was_multiplexed(const struct count *count);

/* The set-up, from a reading at the exec. It is not known if the event had had no counter by then. */
struct setup_part setup_of_reading(struct reading at_exec);
/* For a set-up that could not be counted: takes it to have had the rate of the whole run. */
struct setup_part setup_by_time(const struct count *whole, uint64_t setup_cpu_ns);

/* As an item of an array. */
void tally_save(const struct tally *tally, struct json_writer *writer);
/* Into a tally that is new. `saved` may be NULL. */
void tally_restore(struct tally *tally, const struct json *saved);
