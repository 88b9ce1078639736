/* A comparison in sentences, the same in every format. Any of these may hold a tenant's text. */
#pragma once

#include "analysis/gate.h"
#include "render/columns.h"

/* "app:1 ./bench (localhost/app:1, commit=4f2a, 10 runs)". */
const char *side_shown(struct arena *arena, const struct side *side);
/* One or two sentences on whether that side is slower than the first, with the main cause. */
const char *verdict_shown(const struct comparison *comparison, size_t side);
/* For programs, such as "more_work"; and for people, such as "more work". NULL if that side is no slower. */
const char *main_cause_name(const struct comparison *comparison, size_t side);
const char *main_cause_shown(const struct comparison *comparison, size_t side);

/* "passed", "failed" or "cannot be judged". */
const char *ruling_outcome_shown(enum ruling_outcome outcome);
/* "gate 'task-clock>5%' failed: task-clock changed by ...". */
const char *ruling_shown(const struct comparison *comparison, const struct ruling *ruling);

/* What a published result begins with. Both texts are NULL for GATE_NO_VERDICT. */
struct headline {
    const char *word; /* "Passed", "Failed" or "Cannot be judged" */
    const char *sentence;
    enum style style;
};

struct headline comparison_headline(const struct comparison *comparison);
/* The worst of the stored verdicts among the sides. It has no word unless there are two or more. */
struct headline overall_headline(struct arena *arena, side_list sides);

struct statement {
    const char *text;
    enum style style;
};
typedef LIST(struct statement) statement_list;

void statements_add_findings(struct arena *arena, statement_list *statements, finding_list findings);
/* For a side other than the first: its verdict in STYLE_BOLD, and then its causes. */
statement_list side_statements(const struct comparison *comparison, size_t side);

enum ruling_choice {
    RULINGS_ALL,        /* with the warnings */
    RULINGS_NOT_PASSED, /* with the warnings, but without the ruling that the headline gives */
    RULINGS_PASSED,
};

statement_list ruling_statements(const struct comparison *comparison, enum ruling_choice choice);
