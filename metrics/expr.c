#include "metrics/expr.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

struct parser {
    struct arena *arena;
    const char *formula, *at;
    unsigned depth;
    struct error *error;
};

unsigned expr_arity(int kind)
{
    return kind == EXPR_IF ? 3 : kind == EXPR_NEGATE ? 1 : kind > ' ' && strchr("+-*/%<>&^|mMd", kind) ? 2 : 0;
}

static double truncated(double value)
{
    return fabs(value) < 0x1p62 ? (double)(int64_t)value : NAN;
}

double expr_apply(int kind, const double operands[3])
{
    double a = operands[0], b = kind == EXPR_NEGATE ? 0 : operands[1];

    if (kind == EXPR_IF)
        return isnan(b) ? NAN : b != 0 ? a : operands[2];
    if (kind == EXPR_RATIO && b == 0)
        return 0;
    if (kind == '%') {
        a = truncated(a);
        b = truncated(b);
    }
    if (isnan(a) || isnan(b))
        return NAN;
    switch (kind) {
    case EXPR_NEGATE:
        return 0 - a;
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
    case EXPR_RATIO:
        return b == 0 ? NAN : a / b;
    case '%':
        return b == 0 ? NAN : (double)((int64_t)a % (int64_t)b);
    case '<':
        return a < b;
    case '>':
        return a > b;
    case '&':
        return a != 0 && b != 0;
    case '|':
        return a != 0 || b != 0;
    case '^':
        return (a != 0) != (b != 0);
    case EXPR_MIN:
        return MIN(a, b);
    default:
        return MAX(a, b);
    }
}

static struct expr *refuse(struct parser *parser, const char *message)
{
    error_set(parser->error, "column %td: %s, at \"%.20s\"", parser->at - parser->formula + 1, message,
              *parser->at ? parser->at : "the end");
    return NULL;
}

static char peek(struct parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return *parser->at;
}

static bool take(struct parser *parser, char wanted)
{
    bool found = peek(parser) == wanted;

    parser->at += found;
    return found;
}

static size_t name_length(const char *at)
{
    bool is_in_terms = false; /* Linux's own tables leave an '=' there unescaped */
    size_t length = 0;

    for (;;) {
        is_in_terms ^= at[length] == '@';
        if (at[length] == '\\' && at[length + 1] && strchr("-,=", at[length + 1]))
            length += 2;
        else if (at[length] &&
                 (isalnum((unsigned char)at[length]) || strchr(is_in_terms ? "_.:@?=" : "_.:@?", at[length])))
            length++;
        else
            return length;
    }
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    peek(parser);
    bool found = name_length(parser->at) == strlen(keyword) && starts_with(parser->at, keyword);

    parser->at += found ? strlen(keyword) : 0;
    return found;
}

static struct expr *node(struct parser *parser, int kind, struct expr *a, struct expr *b, struct expr *c)
{
    struct expr *expr = NEW(parser->arena, struct expr, 1);

    *expr = (struct expr){.kind = kind, .operands = {a, b, c}};
    for (unsigned i = 0; i < expr_arity(kind); i++) {
        if (!expr->operands[i])
            return NULL;
        expr->height = MAX(expr->height, expr->operands[i]->height + 1);
    }
    return expr->height > FORMULA_DEEPEST ? refuse(parser, "nested more than 500 deep") : expr;
}

static struct expr *take_name(struct parser *parser, int kind)
{
    peek(parser);
    size_t length = name_length(parser->at);
    char *name = arena_alloc(parser->arena, length + 1, 1);

    if (!length)
        return refuse(parser, kind == EXPR_NAME ? "expected a number, a name or '('" : "expected a name");
    for (char *to = name; length; length--, parser->at++)
        if (*parser->at != '\\')
            *to++ = (char)(*parser->at == '@' ? '/' : *parser->at);

    struct expr *expr = node(parser, kind, NULL, NULL, NULL);
    expr->name = name;
    return expr;
}

/* Digits that go on as a name, as in "0x410fd493" or "4k_walks", are a name. */
static struct expr *take_number(struct parser *parser)
{
    bool is_nan = take_keyword(parser, "NaN");
    char *end = NULL;
    double number = NAN;

    if (!is_nan) {
        if (!isdigit((unsigned char)*parser->at) && *parser->at != '.')
            return NULL;
        number = strtod(parser->at, &end);
        if (end == parser->at || name_length(end) || !isfinite(number))
            return NULL;
        parser->at = end;
    }

    struct expr *expr = node(parser, EXPR_NUMBER, NULL, NULL, NULL);
    expr->number = number;
    return expr;
}

static struct expr *take_conditional(struct parser *parser);

static struct expr *expect_after(struct parser *parser, struct expr *expr, char wanted)
{
    char message[] = "expected ' '";

    message[sizeof message - 3] = wanted;
    return !expr || take(parser, wanted) ? expr : refuse(parser, message);
}

static struct expr *take_call(struct parser *parser, int kind)
{
    if (!take(parser, '('))
        return refuse(parser, "expected '('");
    if (!expr_arity(kind))
        return expect_after(parser, take_name(parser, kind), ')');

    struct expr *first = expect_after(parser, take_conditional(parser), ',');
    return first ? node(parser, kind, first, expect_after(parser, take_conditional(parser), ')'), NULL) : NULL;
}

static struct expr *take_operand(struct parser *parser)
{
    static const struct {
        const char *name;
        int kind;
    } functions[] = {{"min", EXPR_MIN},
                     {"max", EXPR_MAX},
                     {"d_ratio", EXPR_RATIO},
                     {"has_event", EXPR_HAS_EVENT},
                     {"source_count", EXPR_SOURCE_COUNT},
                     {"strcmp_cpuid_str", EXPR_CPU_MATCHES}};
    unsigned negations = 0;
    struct expr *expr = NULL;
    size_t function = 0;

    while (take(parser, '-'))
        negations++;
    while (function < LENGTH(functions) && !take_keyword(parser, functions[function].name))
        function++;
    if (function < LENGTH(functions))
        expr = take_call(parser, functions[function].kind);
    else if (take(parser, '('))
        expr = expect_after(parser, take_conditional(parser), ')');
    else if (take(parser, '#'))
        expr = take_name(parser, EXPR_LITERAL);
    else
        expr = take_number(parser) ?: take_name(parser, EXPR_NAME);
    return negations % 2 ? node(parser, EXPR_NEGATE, expr, NULL, NULL) : expr;
}

static struct expr *take_binary(struct parser *parser, size_t level)
{
    static const char *const loosest_first[] = {"|", "^", "&", "<>", "+-", "*/%"};

    if (level == LENGTH(loosest_first))
        return take_operand(parser);

    struct expr *left = take_binary(parser, level + 1);
    while (left && peek(parser) && strchr(loosest_first[level], *parser->at)) {
        int kind = (unsigned char)*parser->at++;

        left = node(parser, kind, left, take_binary(parser, level + 1), NULL);
    }
    return left;
}

static struct expr *take_conditional(struct parser *parser)
{
    if (++parser->depth > FORMULA_DEEPEST)
        return refuse(parser, "nested more than 500 deep");

    struct expr *expr = take_binary(parser, 0);
    if (expr && take_keyword(parser, "if")) {
        struct expr *condition = take_binary(parser, 0);

        if (!condition)
            return NULL;
        if (!take_keyword(parser, "else"))
            return refuse(parser, "expected \"else\"");
        expr = node(parser, EXPR_IF, expr, condition, take_conditional(parser));
    }
    parser->depth--;
    return expr;
}

struct expr *expr_parse(struct arena *arena, const char *formula, struct error *error)
{
    struct parser parser = {.arena = arena, .formula = formula, .at = formula, .error = error};

    if (strlen(formula) > FORMULA_LONGEST)
        return refuse(&parser, "longer than 65536 bytes");

    struct expr *expr = take_conditional(&parser);
    return expr && peek(&parser) ? refuse(&parser, "expected an operator") : expr;
}
