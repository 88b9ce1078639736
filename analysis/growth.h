/* How much CPU time groups of stacks have gained from side A to side B, and whether that is more than chance. */
#pragma once

#include "analysis/functions.h"
#include "analysis/side_stacks.h"

typedef LIST(const struct call_stack *) stack_list;

struct growth {
    struct arena *arena;
    const struct culprit_request *request;
    struct stack_set set; /* A's stacks are table 0, and B's are table 1 */
    stack_list all;
    /* Turn each side's samples into the CPU time of the runs that were compared, which had no overhead of sampling. */
    double scales[2];
    double periods_ns[2]; /* the CPU time that one sample of each side stands for */
    double extra_ns;      /* B's CPU time less A's; above 0 */
};

/*
 * Returns why the stacks cannot explain a rise, as a clause; or NULL. `all` is then empty if a side has no stacks. With
 * `per_instruction`, each of A's stacks is first scaled by the growth of its function's instructions, if those were
 * sampled.
 */
const char *growth_open(struct arena *arena, const struct culprit_request *request, bool per_instruction,
                        struct growth *growth);

struct rise {
    double ns;
    double before_ns; /* the CPU time in A */
    double doubt_ns;  /* how much of it may be chance */
};

struct rise growth_of(const struct growth *growth, stack_list stacks);

static inline bool rise_is_significant(struct rise rise)
{
    return rise.ns > rise.doubt_ns;
}

stack_list growth_select(const struct growth *growth, stack_list stacks,
                         bool (*is_wanted)(const struct call_stack *, const void *), const void *context);

/* The stacks for which `pick` gives one function, and their growth. */
struct group {
    const struct function *function;
    double ns;
};

typedef LIST(struct group) group_list;
typedef const struct function *function_picker(const struct call_stack *stack);

/* The groups that have grown, the largest first. A stack for which `pick` gives NULL is in none. */
group_list growth_groups(const struct growth *growth, stack_list stacks, function_picker *pick);
/* The first of those; or one without a function. */
struct group growth_largest_group(const struct growth *growth, stack_list stacks, function_picker *pick);
