/* Why one side took longer than another. docs/findings.md has the rules in words. */
#pragma once

#include "report/findings.h"

struct slowdown {
    double ns;             /* by which B is slower; 0 if it is not, or by too little to tell */
    bool lacks_steal;      /* time that was stolen from a side has been taken out of that */
    finding_list findings; /* the main cause first */
};

/*
 * A side is one run or a mean of repeats. `noise_ns` is by how much their durations may differ by chance, or NaN if
 * that is not known. B's failure comes before all else, even if it made B faster.
 */
struct slowdown slowdown_between(struct arena *arena, const struct report *a, const struct report *b, double noise_ns);
