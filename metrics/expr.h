/* Parses the formulas of perf's metrics, and applies their operators. */
#pragma once

#include "base/error.h"

/* The limits of one formula, and of a metric with all the metrics that it names. */
enum { FORMULA_LONGEST = 65536, FORMULA_DEEPEST = 500, METRIC_DEEPEST = 32, METRIC_MOST_TERMS = 20000 };

/* An operator's value is the character that stands for it in a stored formula; see program.h. */
enum expr_kind {
    EXPR_NUMBER = 1,
    EXPR_NAME,
    EXPR_LITERAL,
    EXPR_HAS_EVENT,
    EXPR_SOURCE_COUNT,
    EXPR_CPU_MATCHES,
    EXPR_EVENT,    /* after binding: `event` is the binder's number for the event */
    EXPR_RESOURCE, /* after binding: `event` is an enum resource */
    EXPR_REFUSED,  /* after binding: `name` says why it has no value here */
    EXPR_DURATION = 't',
    EXPR_NEGATE = '~',
    EXPR_MIN = 'm',
    EXPR_MAX = 'M',
    EXPR_RATIO = 'd',
    EXPR_IF = '?', /* the operands are the value, the condition and the alternative */
};

struct expr {
    int kind; /* an expr_kind, or one of + - * / % < > & ^ | */
    double number;
    const char *name; /* with '@' and escapes resolved */
    size_t event;
    struct expr *operands[3];
    unsigned height; /* of the subtree, as parsed */
    bool is_visited; /* private to metric_bind */
    size_t step;     /* set by program_write: the node's step, counted from 1 */
};

/* Parses `formula`. Fails for bad syntax or a FORMULA_* limit, with a message that starts with "column N: ". */
struct expr *expr_parse(struct arena *arena, const char *formula, struct error *error);

/* The number of operands that `kind` takes; 0 if it is no operator. */
unsigned expr_arity(int kind);
/* Applies the operator `kind`. NaN stands for an undefined value, as after a division by 0, and propagates. */
double expr_apply(int kind, const double operands[3]);
