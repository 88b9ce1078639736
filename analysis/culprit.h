/* Finds where side B of a comparison spent its extra time, from both sides' stacks. docs/stacks.md has the rules. */
#pragma once

#include "analysis/side_stacks.h"

/* The explanation of one cause. The strings may hold a tenant's text, and have no full stop. */
struct culprit {
    const char *phrase; /* "in find_word (wc.c:8), called from main"; NULL if nobody is named */
    double share;       /* of the cause's time, from 0 to 1 */
    const char *remark; /* a clause with more evidence, or with why nobody is named; or NULL */
};

/* Where B used more CPU time. With `per_instruction`, only the time that more instructions do not explain counts. */
struct culprit culprit_of_cpu_time(struct arena *arena, const struct culprit_request *request, bool per_instruction);
/* What B waited for during the `idle_ns` by which it was idle for longer. The phrase is as sleep_shown gives it. */
struct culprit culprit_of_idle_time(struct arena *arena, const struct culprit_request *request, double idle_ns);
/* By how much longer B slept on its critical path with no thread of its own working for it; 0 if that is not known. */
double extra_sleep_ns(const struct culprit_request *request);
/* What a single run waited for during its `idle_ns`. */
struct culprit culprit_of_idle_run(struct arena *arena, table_list tables, double idle_ns);
