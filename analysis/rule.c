#include "analysis/rule.h"

#include "base/text.h"
#include "pmu/syntax.h"

#include <math.h>
#include <strings.h>

#define RULE_EXAMPLES "'task-clock>5%%' or 'memory_peak>512MiB'"

/* A letter alone is binary for bytes, as it is for an engine's --memory. */
static const struct suffix {
    const char *unit, *text;
    double factor;
} suffixes[] = {
    {"ns", "ns", 1},
    {"ns", "us", 1e3},
    {"ns", "µs", 1e3},
    {"ns", "ms", 1e6},
    {"ns", "s", 1e9},
    {"ns", "m", 60e9},
    {"ns", "min", 60e9},
    {"ns", "h", 3600e9},
    {"bytes", "", 1},
    {"bytes", "B", 1},
    {"bytes", "kB", 1e3},
    {"bytes", "MB", 1e6},
    {"bytes", "GB", 1e9},
    {"bytes", "TB", 1e12},
    {"bytes", "KiB", 0x1p10},
    {"bytes", "MiB", 0x1p20},
    {"bytes", "GiB", 0x1p30},
    {"bytes", "TiB", 0x1p40},
    {"bytes", "Ki", 0x1p10},
    {"bytes", "Mi", 0x1p20},
    {"bytes", "Gi", 0x1p30},
    {"bytes", "k", 0x1p10},
    {"bytes", "M", 0x1p20},
    {"bytes", "G", 0x1p30},
    {"", "", 1},
    {"", "k", 1e3},
    {"", "M", 1e6},
    {"", "G", 1e9},
};

/* The last, since the filter in a tracepoint's name may have others. */
static const char *find_sign(const char *text)
{
    const char *sign = NULL;

    for (const char *c = text; (c = strpbrk(c, "<>")); c++)
        sign = c;
    return sign;
}

int rule_parse(struct arena *arena, const char *text, struct rule *rule, struct error *error)
{
    const char *sign = find_sign(text);
    char *end;

    if (!sign)
        return fail(error, "--fail-if takes a name, > or <, and a limit, in quotes: " RULE_EXAMPLES "; not \"%s\"",
                    text);
    *rule = (struct rule){text, trim(arena_strndup(arena, text, (size_t)(sign - text))), *sign == '>',
                          .or_equal = sign[1] == '='};

    const char *digits = sign + 1 + rule->or_equal;
    rule->limit = strtod(digits, &end);
    rule->suffix = trim(arena_strdup(arena, end));
    rule->is_relative = same(rule->suffix, "%");
    if (!*rule->name || end == digits || !isfinite(rule->limit))
        return fail(error, "--fail-if '%s' lacks a name or a limit; write " RULE_EXAMPLES, text);
    return 0;
}

int rule_take_unit(struct rule *rule, const char *unit, struct error *error)
{
    const char *kind = same(unit, "ns") || same(unit, "bytes") ? unit : "";

    if (rule->is_relative || (!*kind && strcasecmp(rule->suffix, unit) == 0))
        return 0;
    for (const struct suffix *suffix = suffixes; suffix < suffixes + LENGTH(suffixes); suffix++) {
        if (same(suffix->unit, kind) && strcasecmp(suffix->text, rule->suffix) == 0) {
            rule->limit *= suffix->factor;
            rule->suffix = *kind ? (same(kind, "ns") ? "ns" : "B") : "";
            return 0;
        }
    }
    if (same(kind, "ns"))
        return fail(error, "--fail-if '%s': %s is a time, so end the limit with %% for a change, or with ms or s",
                    rule->text, rule->name);
    if (same(kind, "bytes"))
        return fail(error,
                    "--fail-if '%s': %s is a size, so end the limit with %% for a change, or with KiB, MiB or GiB",
                    rule->text, rule->name);
    return fail(error, "--fail-if '%s': end the limit of %s with %% for a change, or with k, M, G or nothing",
                rule->text, rule->name);
}

bool rule_is_broken_by(const struct rule *rule, double value)
{
    if (rule->or_equal && value == rule->limit)
        return true;
    return rule->is_upper_limit ? value > rule->limit : value < rule->limit;
}

const char *rule_find_number(struct arena *arena, const struct rule *rule, strings names)
{
    const char *in_user_space = syntax_add_modifier(arena, rule->name, strchr(rule->name, ':'), 'u');

    if (strings_contain(names, rule->name))
        return rule->name;
    return strings_contain(names, in_user_space) ? in_user_space : NULL;
}
