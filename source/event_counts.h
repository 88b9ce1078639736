/* What a backend has counted for a plan's perf events, and how that becomes the events of a report. */
#pragma once

#include "counters/open_result.h"
#include "counters/tally.h"
#include "plan/plan.h"
#include "pmu/least_count.h"
#include "source/emitter.h"

#define NO_READING_SAVED "no reading of it was saved"

enum { INPUT_NONE = 0, INPUT_DURATION = -1 };

/* Says where one event of the report gets its value. */
struct event_input {
    int tallies;    /* it is the sum of the next so many tallies; or INPUT_NONE or INPUT_DURATION */
    size_t copy_of; /* with INPUT_NONE: 1 + the index of an earlier event whose value it shares; else 0 */
    enum least_count least;
    const char *gap; /* why the count is always too low, or NULL */
};

struct event_counts {
    /* Set by the backend's `attach`, even if that fails. */
    struct open_result *open_results; /* the result of opening each event of the plan; NULL if none was tried */
    bool competes_with_shared;        /* the shared backend held hardware counters at the time */
    bool includes_idle_time;          /* the events also run while a CPU is idle */
    indexes shared_counters; /* under the shared backend: for each tally, the index of the instance's counter */

    /* Set by its `read` or `drain`. Times are on CLOCK_MONOTONIC, and 0 if they are not known. */
    tally_list tallies;             /* one for each event and PMU that opened, in the plan's order */
    snapshot_list snapshots;        /* of the tallies' raw counts */
    const char *gap;                /* why all counts may be too low, or NULL */
    uint64_t last_active_ns;        /* when the container was last on a CPU */
    uint64_t exec_ns;               /* when its program began */
    struct setup_part setup_cpu_ns; /* the CPU time that had been counted by then */
    bool never_started;             /* the runtime's process ended without executing the program */

    LIST(struct event_input) inputs; /* one for each event of the report */
};

/* Gives the report the plan's events and metrics, without values yet, and sets `inputs`. Needs `open_results`. */
void event_counts_describe(struct arena *arena, struct event_counts *counts, const struct plan *plan,
                           struct report *report);
/* Sets the values and statuses of the report's events, and the duration of the set-up. */
void event_counts_emit(const struct event_counts *counts, struct emitter *out);
/* Whether the event opened, and so will get a value. */
bool event_input_is_counted(const struct event_input *input);
/* The index of the first tally of the report's event with that index, or of the event whose value it shares. */
size_t event_counts_first_tally(const struct event_counts *counts, size_t event);
/* How many tallies the inputs add up. */
size_t event_counts_tally_count(const struct event_counts *counts);

/* Write and read `inputs`, as members of a run's "state". Restored strings point into `state`. */
void event_counts_save(const struct event_counts *counts, struct json_writer *writer);
void event_counts_restore(struct arena *arena, struct event_counts *counts, const struct json *state);
