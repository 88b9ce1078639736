/* Gives a formula's names their meaning on one machine, and drops the branches that it cannot take. */
#pragma once

#include "metrics/expr.h"
#include "metrics/metric.h"

enum fact_result {
    FACT_KNOWN,
    FACT_UNAVAILABLE, /* this machine does not tell, which matters only if the formula comes to need it */
    FACT_MISTAKEN,    /* no machine would */
};

/* What binding asks of its caller. `from` is the metric whose formula has the name. */
struct binder {
    struct arena *arena;
    bool (*find_metric)(struct binder *binder, const struct metric *from, const char *name, struct metric *found);
    /* Any number that stands for the event to the caller. */
    size_t (*find_event)(struct binder *binder, const struct metric *from, const char *name);
    /* Whether that stands for a figure of the tables, and not for a count. */
    bool (*is_fact)(struct binder *binder, size_t event);
    /* The value of that, a literal, has_event, source_count or strcmp_cpuid_str. Sets the error unless it is known. */
    enum fact_result (*find_fact)(struct binder *binder, const struct metric *from, const struct expr *question,
                                  double *value, struct error *error);
    /* Whether the profile gives that name to an event of its own, which then hides a resource. */
    bool (*lists_event)(struct binder *binder, const char *name);
};

struct bound {
    struct expr *root;
    indexes events;      /* those that it needs, each once, in the order written */
    const char *refusal; /* why it has no value on this machine, or NULL */
};

/* `formula` is the metric's own, or its threshold. Fails for bad syntax, a cycle, or a limit of expr.h. */
int metric_bind(struct binder *binder, const struct metric *metric, const char *formula, struct bound *bound,
                struct error *error);
