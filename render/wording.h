/* Describes a comparison in sentences that every format shares. They may hold a tenant's text, and are not escaped. */
#pragma once

#include "analysis/gate.h"
#include "render/columns.h"

/* The title with the image, labels and runs: "app:1 ./bench  (localhost/app:1, commit=4f2a, 10 runs)". */
const char *side_shown(struct arena *arena, const struct side *side);
/* One or two sentences on whether `side` is slower than the first side, with the main cause. */
const char *verdict_shown(const struct comparison *comparison, size_t side);
/* Why `side` is slower than the first side, such as "more work". NULL if no cause was found. */
const char *main_cause_shown(const struct comparison *comparison, size_t side);
/* The notes below the tables: the method, outliers, the runtime's set-up, and what was left out or estimated. */
strings comparison_remarks(const struct comparison *comparison);

/* "passed", "failed" or "cannot be judged". */
const char *ruling_outcome_shown(enum ruling_outcome outcome);
/* The result of one rule for one side: "gate 'task-clock>5%' failed: task-clock changed by ...". */
const char *ruling_shown(const struct comparison *comparison, const struct ruling *ruling);

/* The verdict with which Markdown and HTML begin. Both strings are NULL if there is no verdict. */
struct headline {
    const char *word; /* "Passed", "Failed" or "Cannot be judged" */
    const char *sentence;
    enum style style;
};

struct headline comparison_headline(const struct comparison *comparison);
/* Sums up the verdicts that are stored with the sides' runs. Gives no verdict unless two or more are stored. */
struct headline overall_headline(struct arena *arena, side_list sides);

/* Each of the run's findings in the style of its severity, its incidents, and then whether the run was mostly idle. */
styled_list run_statements(struct arena *arena, const struct report *report);
/* The verdict on `side`, which is not the first side, and the causes of its slowdown. */
styled_list side_statements(const struct comparison *comparison, size_t side);
/* "B is 2.4 times as slow as A. 91% of the extra time is ..."; NULL unless the stacks have named a culprit. */
const char *conclusion_shown(const struct comparison *comparison, size_t side);

/* All choices but RULINGS_PASSED include the warnings. RULINGS_NOT_PASSED leaves out the ruling in the headline. */
enum ruling_choice { RULINGS_ALL, RULINGS_NOT_PASSED, RULINGS_PASSED };
styled_list ruling_statements(const struct comparison *comparison, enum ruling_choice choice);
