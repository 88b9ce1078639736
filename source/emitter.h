/* How a source puts its latest reading into a report. Each value is a total since the source attached. */
#pragma once

#include "model/report.h"

/* The meter makes one for each update of the report, and gives it to every source's `emit`. */
struct emitter {
    struct arena *arena;     /* the report's. A source must not allocate here at every update. */
    struct arena *row_arena; /* lasts until the next update; for the rows of tables */
    struct report *report;   /* still has the duration and timeline step of the previous update */
    uint64_t started_ns;     /* of the run, on CLOCK_MONOTONIC */
    uint64_t duration_ns;    /* of the run at this update */
    uint64_t readings;       /* that this update adds to the timeline */
};

/* Sets the report's number of that type, adding it if need be. `type` and `measured.reason` must outlive the report. */
void emit_number(struct emitter *out, const struct number_type *type, struct measurement measured);

/*
 * Empties the report's table of that type, adding it if need be, and sets its status. `reason` is NULL for
 * STATUS_COUNTED, and otherwise must outlive the report. The result is valid until the next emit_table.
 */
struct table *emit_table(struct emitter *out, const struct table_type *type, enum status status, const char *reason);
/* Adds a row, and copies its cells. Rows may come in any order; those with equal keys are added up. */
void emit_row(struct emitter *out, struct table *table, struct table_row row);

/* The rest is for a source that also records its counters between two readings, which gives a finer timeline. */

#define SNAPSHOT_UNKNOWN UINT64_MAX

/* A timestamped snapshot of a source's counters. */
struct snapshot {
    uint64_t at_ns;  /* CLOCK_MONOTONIC */
    uint64_t *later; /* for each counter, what it has gained since the snapshot; or SNAPSHOT_UNKNOWN */
};

/* The oldest first. */
typedef LIST(struct snapshot) snapshot_list;

/* Says which counters of the snapshots add up to one number. */
struct snapshot_columns {
    snapshot_list snapshots;
    size_t first, count;
    double scale; /* multiplies their sum to give the number's value */
};

/* Whether the snapshot was taken after the previous update and before this one. */
bool snapshot_is_new(const struct emitter *out, const struct snapshot *snapshot);
/* As emit_number. */
void emit_number_with_snapshots(struct emitter *out, const struct number_type *type, struct measurement measured,
                                struct snapshot_columns columns);
/* Adds to the number's timeline what it has gained since the previous update, when its value was `before`. */
void emit_timeline(struct emitter *out, struct number *number, uint64_t before, struct snapshot_columns columns);
