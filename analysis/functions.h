/* The functions in one or two tables of stacks, matched by name, with how much each weighs in either table. */
#pragma once

#include "base/hash_map.h"
#include "model/stacks.h"

/* In JSON and CSV. */
enum { MOST_LISTED_FUNCTIONS = 100 };

/* Each array has the function's weight in the first table and in the second. */
struct function {
    struct frame frame; /* as in the stack in which it weighs most */
    size_t index;       /* in the set's `functions` */
    double self[2];     /* of the stacks in which it is the innermost function */
    double total[2];    /* of all stacks that have it */
    double owned[2];    /* of the stacks whose `owner` it is */
    double heaviest;
    const void *last_stack; /* private */
};

typedef LIST(struct function *) function_list;

struct call_stack {
    const char *command, *thread; /* may be NULL */
    function_list functions;      /* the outermost first; never empty */
    /*
     * The index of the innermost of the program's own functions that has a name. Without one,
     * the count of functions.
     */
    size_t owner;
    unsigned table; /* 0 or 1 */
    double weight;
};

struct stack_set {
    function_list functions;
    LIST(struct call_stack) stacks;
    double totals[2];
    struct hash_map by_name;
};

/* Either table may be NULL. The result points into them. */
struct stack_set stack_set_of(struct arena *arena, const struct table *first, const struct table *second);
/* The function of this set that matches `frame`; or NULL. */
const struct function *stack_set_find(const struct stack_set *set, const struct frame *frame);
/*
 * At most `most` functions that matter in one table, by falling self weight and then total. Half of the places go to
 * the program's own functions, which may have next to no self weight where libraries or an interpreter work for them.
 */
function_list stack_set_top(struct arena *arena, const struct stack_set *set, unsigned table, size_t most);

/* The self weight of each function of a table of stacks, as an ordinary table. */
struct table functions_as_table(struct arena *arena, const struct table *stacks);

static inline struct function *stack_owner(const struct call_stack *stack)
{
    return stack->owner < stack->functions.count ? stack->functions.items[stack->owner] : NULL;
}
