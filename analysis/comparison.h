/*
 * Each side's numbers, how they differ from the first side's, and why. Every command that compares or gates makes one
 * of these. With one side it is a summary of repeats.
 */
#pragma once

#include "analysis/change.h"
#include "analysis/rule.h"
#include "analysis/slowdown.h"

struct comparison_request {
    bool is_paired; /* the sides took turns */
    bool with_setup;
    rule_list rules;
    bool needs_repeats; /* for a rule on a change; always so if it is paired. Else single runs are taken as exact. */
    unsigned interim_tests; /* at how many numbers of rounds a verdict may be given, which share the risk; 0 for one */
    const char *unfinished; /* why not all of the planned work was done; or NULL */
};

struct row {
    const char *name, *unit;
    bool is_key;            /* the duration, CPU time, or what a rule names */
    struct figure *figures; /* one for each side */
    struct change *changes; /* likewise, against the first */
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
    side_list sides;      /* with the programs' own parts, unless the request or a run forbids that */
    struct report *means; /* one for each side, of the runs from which its causes were found */
    row_list rows;
    LIST(struct compared_table) tables;
    struct slowdown *slowdowns; /* one for each side, against the first */
    strings warnings;
    struct judgement judgement; /* from gate.h */
};

struct comparison comparison_make(struct arena *arena, side_list sides, struct comparison_request request);
/* NULL if there is none of that name. */
const struct row *comparison_row(const struct comparison *comparison, const char *name);
const struct row *comparison_row_of_rule(const struct comparison *comparison, const struct rule *rule);
/* task-clock under any name; or NULL. */
const struct row *comparison_cpu_time(const struct comparison *comparison);
/* Whether any rule names the row. */
bool row_has_rule(const struct comparison *comparison, const struct row *row);
/* Whether each run of that side has a partner among the first side's. A side that stopped early has none. */
bool side_is_paired(const struct comparison *comparison, size_t side);
/* Whether that side and the first have enough runs for their changes to have intervals. */
bool side_has_repeats(const struct comparison *comparison, size_t side);
