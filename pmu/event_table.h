/* The vendor's events and metrics for one CPU, compiled into a sorted file that the hook can map without parsing. */
#pragma once

#include "base/text.h"
#include "pmu/machine.h"

#define TABLE_FILE "cpu.table"

enum event_table_kind { TABLE_EVENTS, TABLE_METRICS, TABLE_KINDS };

/* One event or metric. An absent field is "". */
struct event_table_row {
    const char *name;
    const char *pmu;        /* "" for any core PMU */
    const char *definition; /* an event's terms, or a metric's formula */
    const char *scale_unit, *description;
    const char *groups, *constraint; /* of a metric */
    union {
        const char *threshold;          /* of a metric */
        const char *retirement_latency; /* of an event: its mean */
    };
};
typedef LIST(struct event_table_row) event_table_rows;

/* Identifies the CPUs that a table suits: an x86 id, or the MIDR of each kind of core without its revision. */
const char *table_cpu_key(struct machine *machine, bool with_stepping);
/* Returns the contents of a TABLE_FILE. Sorts `rows` in place. */
struct text event_table_compile(struct arena *arena, const char *cpu_key, event_table_rows rows[TABLE_KINDS]);

/* Loads the machine's tables on first use. Returns NULL if they are usable, and else a message with the remedy. */
const char *event_table_problem(struct machine *machine);
/* Whether the machine has a TABLE_FILE, usable or not. */
bool table_is_imported(struct machine *machine);
/* Copies of the rows called `name`, ignoring case: one for each PMU. Empty if the tables are not usable. */
event_table_rows event_table_find(struct machine *machine, enum event_table_kind kind, const char *name);
/* All rows of a kind. Their strings are valid only until machine_close; table_row_copy makes them last. */
event_table_rows event_table_all(struct machine *machine, enum event_table_kind kind);
struct event_table_row table_row_copy(struct arena *arena, const struct event_table_row *row);
