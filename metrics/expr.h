/* The grammar of perf's metric expressions. */
#pragma once

#include "base/error.h"

/* The limits of one formula, and of a metric with all the metrics that it names. */
enum { FORMULA_LONGEST = 65536, FORMULA_DEEPEST = 500, METRIC_DEEPEST = 32, METRIC_MOST_TERMS = 20000 };

/* The operators are the characters that stand for them in a program. */
enum expr_kind {
    EXPR_NUMBER = 1,
    EXPR_NAME,
    EXPR_LITERAL,
    EXPR_HAS_EVENT,
    EXPR_SOURCE_COUNT,
    EXPR_CPU_MATCHES,
    EXPR_EVENT,    /* after binding */
    EXPR_RESOURCE, /* after binding: `event` is an enum resource */
    EXPR_REFUSED,  /* after binding: `name` says why it has no value here */
    EXPR_DURATION = 't',
    EXPR_NEGATE = '~',
    EXPR_MIN = 'm',
    EXPR_MAX = 'M',
    EXPR_RATIO = 'd',
    EXPR_IF = '?', /* the value, the condition, the alternative */
};

struct expr {
    int kind; /* an expr_kind, or one of + - * / % < > & ^ | */
    double number;
    const char *name; /* with '@' and escapes resolved */
    size_t event;
    struct expr *operands[3];
    unsigned height; /* of the subtree, as parsed */
    bool is_visited; /* private to metric_bind */
    size_t step;     /* where a program has it, counted from 1 */
};

/* An error starts with "column N: ". */
struct expr *expr_parse(struct arena *arena, const char *formula, struct error *error);

/* 0 for what is no operator. */
unsigned expr_arity(int kind);
/* NaN stands for "undefined", and spreads. */
double expr_apply(int kind, const double operands[3]);
