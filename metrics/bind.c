#include "metrics/bind.h"

#include "base/text.h"

#include <math.h>

struct reference {
    struct metric metric;
    struct expr *value; /* NULL while its formula is being bound */
};

struct binding {
    struct binder *binder;
    LIST(struct reference) references;
    strings chain; /* the metrics being bound, outermost first */
    size_t terms;
    struct error *error;
};

static struct expr *bind_expr(struct binding *binding, const struct metric *from, struct expr *expr);

static struct expr *constant(struct expr *expr, double number)
{
    *expr = (struct expr){.kind = EXPR_NUMBER, .number = number};
    return expr;
}

static struct expr *bind_formula(struct binding *binding, const struct metric *metric, const char *formula)
{
    if (metric->refusal)
        return arena_copy(binding->binder->arena, &(struct expr){.kind = EXPR_REFUSED, .name = metric->refusal}, 1,
                          sizeof(struct expr));

    struct expr *expr = formula ? expr_parse(binding->binder->arena, formula, binding->error) : NULL;
    if (!formula)
        error_set(binding->error, "it has no \"MetricExpr\"");
    if (!expr && binding->chain.count)
        error_add_context(binding->error, "in %s", metric->name);
    *PUSH(binding->binder->arena, &binding->chain) = metric->name;
    expr = expr ? bind_expr(binding, metric, expr) : NULL;
    binding->chain.count--;
    return expr;
}

/* A metric that is named twice is bound once, so that the size grows with the text and not with its expansion. */
static struct expr *bind_metric(struct binding *binding, const struct metric *metric, const char *formula)
{
    struct arena *arena = binding->binder->arena;

    each (reference, binding->references) {
        if (!same(reference->metric.name, metric->name) || !same(reference->metric.formula, formula) ||
            !same(reference->metric.pmu, metric->pmu))
            continue;
        if (!reference->value)
            error_set(binding->error, "metrics name each other in a cycle: %s -> %s",
                      join(arena, binding->chain, " -> "), metric->name);
        return reference->value;
    }
    if (binding->chain.count > METRIC_DEEPEST) {
        error_set(binding->error, "metrics name each other more than %d deep", METRIC_DEEPEST);
        return NULL;
    }

    size_t index = binding->references.count;
    PUSH(arena, &binding->references)->metric = *metric;
    binding->references.items[index].metric.formula = formula;
    struct expr *value = bind_formula(binding, metric, formula);
    return binding->references.items[index].value = value;
}

static struct expr *bind_operator(struct binding *binding, const struct metric *from, struct expr *expr)
{
    struct expr **operands = expr->operands;
    double numbers[3] = {0};
    bool all_constant = true;

    if (expr->kind == EXPR_IF) {
        if (!(operands[1] = bind_expr(binding, from, operands[1])))
            return NULL;
        if (operands[1]->kind == EXPR_NUMBER && !isnan(operands[1]->number))
            return bind_expr(binding, from, operands[operands[1]->number != 0 ? 0 : 2]);
    }
    for (unsigned i = 0; i < expr_arity(expr->kind); i++) {
        if (!(expr->kind == EXPR_IF && i == 1) && !(operands[i] = bind_expr(binding, from, operands[i])))
            return NULL;
        numbers[i] = operands[i]->number;
        bool is_constant = operands[i]->kind == EXPR_NUMBER;
        all_constant &= is_constant;
        if (is_constant && ((expr->kind == '&' && numbers[i] == 0) || (expr->kind == '|' && fabs(numbers[i]) > 0)))
            return constant(expr, expr->kind == '|');
    }
    return all_constant ? constant(expr, expr_apply(expr->kind, numbers)) : expr;
}

static struct expr *bind_expr(struct binding *binding, const struct metric *from, struct expr *expr)
{
    struct binder *binder = binding->binder;
    struct metric named;

    if (++binding->terms > METRIC_MOST_TERMS) {
        error_set(binding->error, "it has more than %d terms", METRIC_MOST_TERMS);
        return NULL;
    }
    if (expr_arity(expr->kind))
        return bind_operator(binding, from, expr);
    if (expr->kind == EXPR_NAME && same(expr->name, "duration_time"))
        expr->kind = EXPR_DURATION;
    else if (expr->kind == EXPR_NAME && binder->find_metric(binder, from, expr->name, &named))
        return bind_metric(binding, &named, named.formula);
    else if (expr->kind != EXPR_NUMBER && binder->bind_leaf(binder, from, expr, binding->error) < 0)
        return NULL;
    return expr;
}

static void collect(struct arena *arena, struct expr *expr, struct bound *bound)
{
    if (expr->is_visited)
        return;
    expr->is_visited = true;
    for (unsigned i = 0; i < expr_arity(expr->kind); i++)
        collect(arena, expr->operands[i], bound);
    if (expr->kind == EXPR_REFUSED)
        bound->refusal = bound->refusal ?: expr->name;
    if (expr->kind != EXPR_EVENT)
        return;
    each (event, bound->events)
        if (*event == expr->event)
            return;
    *PUSH(arena, &bound->events) = expr->event;
}

int metric_bind(struct binder *binder, const struct metric *metric, const char *formula, struct bound *bound,
                struct error *error)
{
    struct binding binding = {.binder = binder, .error = error};

    *bound = (struct bound){.root = bind_metric(&binding, metric, formula)};
    if (!bound->root)
        return -1;
    collect(binder->arena, bound->root, bound);
    return 0;
}
