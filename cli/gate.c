#include "cli/gate.h"

#include "report/change.h"

#include <math.h>

struct rule {
    const char *name;
    char sign;
    bool or_equal;
    double limit;
};

static bool parse_rule(struct arena *arena, const char *text, struct rule *rule)
{
    const char *sign = strpbrk(text, "<>");
    char *end;

    if (!sign)
        return false;
    *rule = (struct rule){trim(arena_strndup(arena, text, (size_t)(sign - text))), *sign, sign[1] == '=', 0};
    const char *number = sign + 1 + rule->or_equal;
    rule->limit = strtod(number, &end);
    return *rule->name && end != number && isfinite(rule->limit) && same(trim(arena_strdup(arena, end)), "%");
}

int gate_check_rules(struct cli *cli)
{
    strings rules = option_all(cli, "fail-if");
    struct rule rule;

    each (text, rules)
        if (!parse_rule(cli->arena, *text, &rule))
            return fail_usage(
                cli, "--fail-if takes a name, > or <, and a percentage, in quotes: 'instructions>2%%'; not \"%s\"",
                *text);
    return 0;
}

/* A gate that cannot be judged must not pass. Nor may one on a job that was cut short, which does less of everything.
 */
static const char *why_unfit(struct arena *arena, const char *side, report_list reports, struct sample sample)
{
    each (report, reports) {
        if (resource_value(report, RESOURCE_OOM_KILLS))
            return arena_printf(arena, "a run of %s ran out of memory, and had a process OOM-killed", side);
        if (report_has_failed(report))
            return arena_printf(arena, "a run of %s failed, with %s", side, failure_shown(arena, report));
    }
    if (sample.status > STATUS_SCALED)
        return arena_printf(arena, "it is %s in %s: %s", sample.status == STATUS_INCOMPLETE ? "incomplete" : "missing",
                            side, sample.reason ?: "");
    each (report, reports)
        if (report->outcome != OUTCOME_COMPLETE)
            return arena_printf(arena, "a run of %s is %s", side, outcome_name(report->outcome));
    return NULL;
}

static strings broken_rules(struct cli *cli, report_list before, report_list after)
{
    strings rules = option_all(cli, "fail-if"), broken = {0};
    struct rule rule;

    each (text, rules) {
        if (!parse_rule(cli->arena, *text, &rule))
            continue;
        struct change change = change_of(before, after, rule.name);
        const char *why =
            why_unfit(cli->arena, "A", before, change.before) ?: why_unfit(cli->arena, "B", after, change.after);
        if (!why && ((rule.sign == '>' ? change.percent > rule.limit : change.percent < rule.limit) ||
                     (rule.or_equal && change.percent == rule.limit)))
            why = arena_printf(cli->arena, "%s changed by %+.2f%%", rule.name, change.percent);
        if (why)
            *PUSH(cli->arena, &broken) = arena_printf(cli->arena, "gate '%s' failed: %s", *text, why);
    }
    return broken;
}

static void warn_of_unknown_exits(struct arena *arena, const char *side, report_list reports, strings *warnings)
{
    each (report, reports) {
        if (report->exit.how == EXIT_NOT_KNOWN && !report_has_failed(report) && report->outcome == OUTCOME_COMPLETE) {
            *PUSH(arena, warnings) = arena_printf(
                arena, "the exit of a run of %s is not known, so the gate cannot tell whether it failed", side);
            return;
        }
    }
}

struct gate_verdict gate_judge(struct cli *cli, report_list before, report_list after)
{
    struct gate_verdict verdict = {.failures = broken_rules(cli, before, after)};

    if (option(cli, "fail-if")) {
        warn_of_unknown_exits(cli->arena, "A", before, &verdict.warnings);
        warn_of_unknown_exits(cli->arena, "B", after, &verdict.warnings);
    }
    return verdict;
}
