#include "analysis/growth.h"

#include <math.h>

/* A rise must exceed so many standard errors. */
#define STANDARD_ERRORS 3

/* The function whose instructions say how much work a stack did: its owner, or else its innermost function. */
static const struct function *worker_of(const struct call_stack *stack)
{
    return stack_owner(stack) ?: stack->functions.items[stack->functions.count - 1];
}

static void scale_by_instructions(struct growth *growth)
{
    const struct table *a = tables_find_measured(growth->request->a.tables, &event_stacks_table);
    const struct table *b = tables_find_measured(growth->request->b.tables, &event_stacks_table);

    if (!a || !b || !starts_with(stacks_event(a) ?: "", "instructions") || !same(stacks_event(a), stacks_event(b)))
        return;

    const struct stack_set instructions = stack_set_of(growth->arena, a, b);
    double(*counts)[2] = arena_alloc(growth->arena, instructions.functions.count, sizeof *counts);
    each (stack, instructions.stacks)
        counts[worker_of(stack)->index][stack->table] += stack->weight;
    each (stack, growth->set.stacks) {
        const struct function *function = stack_set_find(&instructions, &worker_of(stack)->frame);
        const double *count = function ? counts[function->index] : NULL;

        /* A function that only B has did more work, and was not slower. */
        if (count && stack->table == 0 && count[0] > 0)
            stack->weight *= count[1] / count[0];
        else if (stack->table == 1 && worker_of(stack)->total[0] == 0)
            stack->weight = 0;
    }
}

/*
 * In a table with many rows, the recorder may have kept only a sample of the stacks. The lightest then shows its
 * period.
 */
static double period_ns(const struct table *stacks, size_t runs)
{
    enum { MANY_ROWS = 500 };
    double least_ns = INFINITY;

    each (row, stacks->rows)
        least_ns = fmin(least_ns, (double)row->value * (double)runs);
    return fmax(stacks->rows.count >= MANY_ROWS ? least_ns : 0, STACK_PERIOD_NS);
}

const char *growth_open(struct arena *arena, const struct culprit_request *request, bool per_instruction,
                        struct growth *growth)
{
    const struct side_stacks *sides[] = {&request->a, &request->b};
    const struct table *tables[2];

    *growth = (struct growth){arena, .request = request};
    for (size_t i = 0; i < LENGTH(sides); i++) {
        tables[i] = tables_find(sides[i]->tables, stacks_table.name);
        if (!tables[i])
            return NULL;
        if (!status_has_value(tables[i]->status))
            return arena_printf(arena, "there are no stacks to name a function: %s",
                                tables[i]->reason ?: "they were not recorded");
    }
    growth->set = stack_set_of(arena, tables[0], tables[1]);
    for (size_t i = 0; i < LENGTH(sides); i++)
        growth->scales[i] =
            growth->set.totals[i] > 0 && sides[i]->cpu_ns > 0 ? sides[i]->cpu_ns / growth->set.totals[i] : 1;
    for (size_t i = 0; i < LENGTH(sides); i++)
        growth->periods_ns[i] = period_ns(tables[i], sides[i]->runs);
    if (per_instruction)
        scale_by_instructions(growth);
    each (stack, growth->set.stacks)
        *PUSH(arena, &growth->all) = stack;
    growth->extra_ns = growth_of(growth, growth->all).ns;
    return growth->extra_ns > 0 ? NULL : "the stacks show no rise in CPU time, so no function is named";
}

/*
 * The number of samples has a Poisson error, and a run's CPU time varies as a whole. A rise must also show in the
 * samples as they are: scaling them would otherwise blame the hottest function for a difference that was chance.
 */
struct rise growth_of(const struct growth *growth, stack_list stacks)
{
    const struct culprit_request *request = growth->request;
    const double runs[] = {(double)MAX(request->a.runs, 1), (double)MAX(request->b.runs, 1)};
    double sampled[2] = {0}, variance = 0;

    each (stack, stacks)
        sampled[(*stack)->table] += (*stack)->weight;
    for (size_t i = 0; i < LENGTH(sampled); i++)
        variance +=
            (sampled[i] * growth->periods_ns[i] + pow(request->cpu_variation * fmin(sampled[0], sampled[1]), 2)) /
            runs[i];

    double ns = sampled[1] * growth->scales[1] - sampled[0] * growth->scales[0];
    return (struct rise){ns, sampled[0] * growth->scales[0],
                         STANDARD_ERRORS * sqrt(variance) + fmax(ns - (sampled[1] - sampled[0]), 0)};
}

stack_list growth_select(const struct growth *growth, stack_list stacks,
                         bool (*is_wanted)(const struct call_stack *, const void *), const void *context)
{
    stack_list selected = {0};

    each (stack, stacks)
        if (is_wanted(*stack, context))
            *PUSH(growth->arena, &selected) = *stack;
    return selected;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;

    return ORDER(b->ns, a->ns) ?: ORDER(a->function->index, b->function->index);
}

group_list growth_groups(const struct growth *growth, stack_list stacks, function_picker *pick)
{
    SCOPED_ARENA(scratch);
    double *ns = NEW(&scratch, double, growth->set.functions.count);
    group_list groups = {0};

    each (item, stacks) {
        const struct call_stack *stack = *item;
        const struct function *function = pick(stack);

        if (function)
            ns[function->index] += (stack->table ? 1 : -1) * stack->weight * growth->scales[stack->table];
    }
    each (function, growth->set.functions)
        if (ns[(*function)->index] > 0)
            *PUSH(growth->arena, &groups) = (struct group){*function, ns[(*function)->index]};
    SORT(groups, compare_groups);
    return groups;
}

struct group growth_largest_group(const struct growth *growth, stack_list stacks, function_picker *pick)
{
    const group_list groups = growth_groups(growth, stacks, pick);

    return groups.count ? groups.items[0] : (struct group){0};
}
