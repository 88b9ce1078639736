/* Binds the names in a metric's formula to events, resources and constants, and drops branches that cannot be taken. */
#pragma once

#include "metrics/expr.h"
#include "metrics/metric.h"

/* The caller's knowledge of the machine and the profile. `from` is the metric whose formula is being bound. */
struct binder {
    struct arena *arena;
    /* Returns whether `name` is a metric that `from` may refer to, and sets `found` to its definition. */
    bool (*find_metric)(struct binder *binder, const struct metric *from, const char *name, struct metric *found);
    /*
     * Turns any other name, a literal, or a call of has_event, source_count or strcmp_cpuid_str into an EXPR_NUMBER,
     * EXPR_EVENT, EXPR_RESOURCE or EXPR_REFUSED, in place. Fails only if no machine could give `leaf` a meaning.
     */
    int (*bind_leaf)(struct binder *binder, const struct metric *from, struct expr *leaf, struct error *error);
};

/* A bound formula, in the binder's arena. Referenced metrics are inlined, and may share nodes. */
struct bound {
    struct expr *root;
    indexes events;      /* the `event` of each EXPR_EVENT, without repeats, in the order written */
    const char *refusal; /* why it has no value on this machine, or NULL */
};

/* Binds `formula`, the metric's own or its threshold. Fails for bad syntax, a cycle, or a limit of expr.h. */
int metric_bind(struct binder *binder, const struct metric *metric, const char *formula, struct bound *bound,
                struct error *error);
