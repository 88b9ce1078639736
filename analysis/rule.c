#include "analysis/rule.h"

#include "base/text.h"
#include "pmu/syntax.h"

#include <math.h>

#define RULE_EXAMPLES "'task-clock>5%%' or 'memory_peak>512MiB'"

/* A letter alone is binary for bytes, as it is for an engine's --memory. */
static const struct suffix {
    const char *unit;
    double factor;
    const char *spellings[4];
} suffixes[] = {
    {"ns", 1, {"ns"}},
    {"ns", 1e3, {"us", "µs"}},
    {"ns", 1e6, {"ms"}},
    {"ns", 1e9, {"s"}},
    {"ns", 60e9, {"m", "min"}},
    {"ns", 3600e9, {"h"}},
    {"bytes", 1, {"", "B"}},
    {"bytes", 1e3, {"kB"}},
    {"bytes", 1e6, {"MB"}},
    {"bytes", 1e9, {"GB"}},
    {"bytes", 1e12, {"TB"}},
    {"bytes", 0x1p10, {"KiB", "Ki", "k"}},
    {"bytes", 0x1p20, {"MiB", "Mi", "M"}},
    {"bytes", 0x1p30, {"GiB", "Gi", "G"}},
    {"bytes", 0x1p40, {"TiB"}},
    {"", 1, {""}},
    {"", 1e3, {"k"}},
    {"", 1e6, {"M"}},
    {"", 1e9, {"G"}},
};

int rule_parse(struct arena *arena, const char *text, struct rule *rule, struct error *error)
{
    const char *sign = NULL;
    char *end;

    /* The last sign counts, since a tracepoint's filter may contain others. */
    for (const char *c = text; (c = strpbrk(c, "<>")); c++)
        sign = c;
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
        for (const char *const *text = suffix->spellings; *text && same(suffix->unit, kind); text++) {
            if (strcasecmp(*text, rule->suffix) != 0)
                continue;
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
