/* Each side's numbers, how they differ from the first side's, and why. With one side it is a summary of repeats. */
#pragma once

#include "compare/change.h"
#include "compare/rule.h"
#include "report/slowdown.h"

enum method {
    METHOD_MEANS,  /* the runs were made at any time */
    METHOD_ROUNDS, /* the sides took turns */
};

struct comparison_request {
    enum method method;
    bool with_setup;
    rule_list rules;
    bool needs_significance; /* for a rule to fail. Always so with rounds. */
    unsigned looks;          /* at how many numbers of rounds a verdict may be given, which share the risk; 0 for one */
    bool was_interrupted;
};

struct row {
    const char *name, *unit;
    bool is_key;            /* the duration, CPU time, or what a rule names */
    struct figure *figures; /* one for each side */
    struct change *changes; /* likewise, against the first */
};

/* From best to worst. */
enum ruling_outcome {
    RULING_PASSED,
    RULING_UNSURE,    /* passed, but the runs do not rule out that the limit is broken */
    RULING_UNDECIDED, /* past the limit, but that may be chance */
    RULING_UNFIT,     /* the number is missing, or a container failed */
    RULING_FAILED,
};

/* Of one rule on one side. */
struct ruling {
    const char *rule, *side, *message;
    enum ruling_outcome outcome;
    size_t runs_needed; /* to decide it; 0 if it is decided, or that is not known */
};

struct comparison {
    struct arena *arena;
    struct comparison_request request;
    side_list whole_sides;
    side_list sides;      /* with the programs' own parts, unless the request or a run forbids that */
    struct report *means; /* one for each side; with rounds, without the most lopsided */
    LIST(struct row) rows;
    struct slowdown *slowdowns;  /* one for each side, against the first */
    LIST(struct ruling) rulings; /* from gate_judge */
    strings warnings;
};

struct comparison comparison_make(struct arena *arena, side_list sides, struct comparison_request request);
/* By rounds if they are the sides of one `compare`, and else by means. Rules are not stored. */
struct comparison comparison_of_stored(struct arena *arena, side_list sides, bool with_setup);
/* NULL if there is none of that name. */
const struct row *comparison_row(const struct comparison *comparison, const char *name);
const struct row *comparison_row_of_rule(const struct comparison *comparison, const struct rule *rule);
/* task-clock under any name; or NULL. */
const struct row *comparison_cpu_time(const struct comparison *comparison);
/* The median with rounds or one side, and else the mean: what the change is nearest to. */
double comparison_middle(const struct comparison *comparison, const struct figure *figure);
bool comparison_has_repeats(const struct comparison *comparison);
