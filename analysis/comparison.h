/* Compares sides number by number against the first side, and explains slowdowns. One side gives a summary. */
#pragma once

#include "analysis/change.h"
#include "analysis/rule.h"
#include "analysis/slowdown.h"

struct comparison_request {
    bool is_paired; /* the sides' runs were interleaved */
    bool with_setup;
    rule_list rules;
    bool needs_repeats;     /* single runs cannot decide a rule on a change; `is_paired` implies this */
    unsigned interim_tests; /* how often the comparison may be judged, which divides the risk; 0 means once */
    const char *unfinished; /* why not all of the planned work was done; or NULL */
};

struct row {
    const char *name, *unit;
    bool is_key;                        /* the duration, CPU time, or what a rule names */
    struct distribution *distributions; /* one for each side */
    struct change *changes;             /* one for each side, against the first */
    bool is_of_table;
};

typedef LIST(struct row) row_list;

/* One of the runs' tables, compared row by row. A row's name is its label, which may be a tenant's text. */
struct compared_table {
    struct table_type type;
    row_list rows; /* the largest of each side, and then the rest */
};

struct comparison {
    struct arena *arena;
    struct comparison_request request;
    side_list whole_sides;
    side_list sides;      /* without the set-up, unless it is wanted or is not known */
    struct report *means; /* one for each side, of the runs from which its causes were found */
    row_list rows;
    LIST(struct compared_table) tables;
    struct side_stacks *stacks; /* one for each side */
    struct slowdown *slowdowns; /* one for each side, against the first */
    strings warnings;
    struct judgement judgement; /* set by gate_judge */
};

/* Computes all but the judgement. `sides` must not be empty, and the result points into its reports. */
struct comparison comparison_make(struct arena *arena, side_list sides, struct comparison_request request);
/* These three return NULL if there is no such row. A rule's number and task-clock may have ":u" appended. */
const struct row *comparison_row(const struct comparison *comparison, const char *name);
const struct row *comparison_row_of_rule(const struct comparison *comparison, const struct rule *rule);
const struct row *comparison_cpu_time(const struct comparison *comparison);
/* Whether any rule names the row. */
bool row_has_rule(const struct comparison *comparison, const struct row *row);
/* Whether the side with that index or the first side has several runs, so that changes have intervals. */
bool side_has_repeats(const struct comparison *comparison, size_t side);
/* Whether a side is a window of a run. All sides are then scaled to A's length, and none can be slower. */
bool comparison_is_of_windows(const struct comparison *comparison);
