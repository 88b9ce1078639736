/* Why one side took longer than another. docs/findings.md has the rules in words. */
#pragma once

#include "analysis/findings.h"

struct slowdown {
    double ns;             /* by which B is slower; 0 if it is not, or by too little to tell */
    bool lacks_steal;      /* time that was stolen from a side has been taken out of that */
    finding_list findings; /* the main cause first */
};

struct slowdown_request {
    const char *letter; /* by which the messages call B */
    double noise_ns;    /* by how much the durations may differ by chance; NaN if that is not known */
    bool is_proven;     /* the sides took turns and B was slower, so the machine's drift needs no allowance */
};

/* A side is one run or a mean of repeats. B's failure comes before all else, even if it made B faster. */
struct slowdown slowdown_between(struct arena *arena, const struct report *a, const struct report *b,
                                 struct slowdown_request request);
