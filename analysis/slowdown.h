/* Divides the extra time that side B took over side A among its causes. docs/findings.md explains the rules. */
#pragma once

#include "analysis/findings.h"
#include "analysis/side_stacks.h"

struct slowdown {
    double ns;             /* by which B is slower; 0 if it is not, or by too little to tell */
    bool lacks_steal;      /* steal time has been subtracted from `ns` */
    finding_list findings; /* the main cause first */
    /* From the stacks: sentences on where the time of the first `culprit_count` findings went; NULL if that is 0. */
    const char *culprits;
    size_t culprit_count;
};

struct slowdown_request {
    const char *letter;            /* by which the messages call B */
    double noise_ns;               /* by how much the durations may differ by chance; NaN if that is not known */
    bool is_proven;                /* B was significantly slower in interleaved runs, so drift needs no allowance */
    struct culprit_request stacks; /* with no runs if the sides have no stacks. Its `cpu_ns` are filled in here */
};

/* Whether stacks can say more about the cause. */
bool cause_has_culprit(enum cause cause);
/* `a` and `b` are single runs or means. Failures that only B has are listed first, even if B was faster. */
struct slowdown slowdown_between(struct arena *arena, const struct report *a, const struct report *b,
                                 struct slowdown_request request);
/* For two windows of equal length: the failures that only B has, and the stalls that took a tenth more of B's time. */
struct slowdown slowdown_between_windows(struct arena *arena, const struct report *a, const struct report *b,
                                         const char *letter);
