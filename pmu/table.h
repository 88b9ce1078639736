/* A CPU's vendor events and metrics, compiled into one sorted file that the hook maps instead of parsing. */
#pragma once

#include "base/text.h"
#include "pmu/machine.h"

#define TABLE_FILE "cpu.table"

enum table_kind { TABLE_EVENTS, TABLE_METRICS, TABLE_KINDS };

/* An absent field is "". */
struct table_row {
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
typedef LIST(struct table_row) table_rows;

/* What tables must have been compiled for to be used here: the id of each kind of core, without its version. */
const char *table_cpu_key(struct machine *machine, bool with_stepping);
/* Sorts the rows. */
struct text table_compile(struct arena *arena, const char *cpu_key, table_rows rows[TABLE_KINDS]);

/* NULL if the machine's tables can be used, else why not. */
const char *table_problem(struct machine *machine);
/* Whether there is a file of tables at all, usable or not. */
bool table_is_imported(struct machine *machine);
/* Without regard to case; one row for each PMU that has the name. Copies. */
table_rows table_find(struct machine *machine, enum table_kind kind, const char *name);
/* The strings last until machine_close. */
table_rows table_all(struct machine *machine, enum table_kind kind);
struct table_row table_row_copy(struct arena *arena, const struct table_row *row);
