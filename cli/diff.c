#include "cli/diff.h"

#include "base/clock.h"
#include "query/latest.h"
#include "query/query.h"
#include "report/codec.h"
#include "report/repeats.h"
#include "report/run_set.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static int load_side(struct cli *cli, const char *reference, report_list *reports)
{
    struct report latest;
    struct stat status;
    bool exists = stat(reference, &status) == 0, is_path = strchr(reference, '/') || ends_with(reference, ".json");

    *reports = (report_list){0};
    if (!is_path && query_latest(cli->arena, &cli->config, reference, &latest, &cli->error) == 0) {
        uint64_t begun;

        /* A series is named by the time at which it began. */
        if (parse_u64(latest.series, &begun))
            return query_collect(cli->arena, &cli->config, &(struct query){.series = latest.series, .since = begun}, 0,
                                 reports, &cli->error);
        *PUSH(cli->arena, reports) = latest;
        return 0;
    }
    if (!is_path && !exists)
        return -1;
    if (!(exists && S_ISDIR(status.st_mode)) && report_load_all(cli->arena, reference, reports, &cli->error) < 0)
        return -1;

    strings files = sys_list(cli->arena, NULL, "%s", reference);
    each (file, files)
        if (ends_with(*file, ".json") &&
            report_load_all(cli->arena, arena_printf(cli->arena, "%s/%s", reference, *file), reports, &cli->error) < 0)
            return -1;
    return 0;
}

/* A run that is there twice would pass for a repeat, and make the noise seem smaller. */
int diff_load(struct cli *cli, const char *reference, report_list *reports)
{
    if (load_side(cli, reference, reports) < 0)
        return -1;
    *reports = reports_merge_runs(cli->arena, *reports);
    return reports->items ? 0 : fail(&cli->error, "%s holds no reports", reference);
}

struct change {
    const char *name;
    struct sample before, after;
    double percent; /* NaN if a side has no value */
    double noise; /* in percent: the 95% interval of the change, by Welch's test. NaN without repeats on both sides. */
    bool beyond_noise;
};

/* Student's t for 95%, both tails; the series is within 1% from three degrees of freedom up. */
static double critical_t(double freedom)
{
    return freedom < 2   ? 12.706
           : freedom < 3 ? 4.303
                         : 1.96 + 2.372 / freedom + 2.823 / pow(freedom, 2) + 2.556 / pow(freedom, 3);
}

static struct change compare(report_list before, report_list after, const char *name)
{
    struct change change = {name, sample_of(before, name), sample_of(after, name), NAN, NAN, false};
    double base = fabs(change.before.mean), difference = change.after.mean - change.before.mean;

    if (!status_has_value(change.before.status) || !status_has_value(change.after.status))
        return change;
    change.percent = difference == 0 ? 0 : difference / base * 100;

    double a = change.before.variance / (double)before.count, b = change.after.variance / (double)after.count;
    double freedom = (a + b) * (a + b) / (a * a / (double)(before.count - 1) + b * b / (double)(after.count - 1));
    double margin = a + b == 0 ? 0 : critical_t(freedom) * sqrt(a + b);
    change.noise = margin == 0 ? 0 : margin / base * 100;
    change.beyond_noise = fabs(difference) > margin;
    return change;
}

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

int diff_check_rules(struct cli *cli)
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

/* A gate that cannot be judged must not pass. */
static const char *why_unfit(struct arena *arena, const char *side, report_list reports, struct sample sample)
{
    if (sample.status > STATUS_SCALED)
        return arena_printf(arena, "it is %s in %s: %s", sample.status == STATUS_INCOMPLETE ? "incomplete" : "missing",
                            side, sample.reason ?: "");
    each (report, reports) {
        if (report->outcome != OUTCOME_COMPLETE)
            return arena_printf(arena, "a run of %s is %s", side, outcome_name(report->outcome));
        if (report->exit_status)
            return arena_printf(arena, "a run of %s failed, with exit status %u", side, report->exit_status);
    }
    return NULL;
}

static strings broken_rules(struct cli *cli, report_list before, report_list after)
{
    strings rules = option_all(cli, "fail-if"), broken = {0};
    struct rule rule;

    each (text, rules) {
        if (!parse_rule(cli->arena, *text, &rule))
            continue;
        struct change change = compare(before, after, rule.name);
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

typedef LIST(struct change) change_list;

static change_list compare_all(struct arena *arena, report_list before, report_list after)
{
    const struct report *sides[] = {before.items, after.items};
    change_list changes = {0};
    strings names = {0};

    *PUSH(arena, &names) = "duration_time";
    for (size_t side = 0; side < LENGTH(sides); side++)
        each (event, sides[side]->events)
            *PUSH(arena, &names) = event->name;
    for (size_t side = 0; side < LENGTH(sides); side++)
        each (metric, sides[side]->metrics)
            *PUSH(arena, &names) = metric_label(arena, metric);
    for (size_t i = 0; i < names.count; i++)
        if (!strings_contain((strings){names.items, i}, names.items[i]))
            *PUSH(arena, &changes) = compare(before, after, names.items[i]);
    return changes;
}

static const char *shown(struct arena *arena, struct sample sample)
{
    bool is_clock = same(sample.unit, "ns");

    if (!status_has_value(sample.status))
        return "-";
    return arena_printf(arena, "%s%s", sample.status ? "~" : "",
                        !is_clock && sample.mean >= 0 && sample.mean == floor(sample.mean) && sample.mean < 0x1p63
                            ? number_grouped(arena, (uint64_t)sample.mean)
                            : number_rounded(arena, sample.mean / (is_clock ? MILLISECOND : 1)));
}

static void add_side(struct arena *arena, struct text *out, const char *side, report_list reports)
{
    const struct report *first = reports.items;

    text_printf(out, "%s: %s  %s  (%zu run%s)\n", side, printable(arena, report_title(arena, first)),
                printable(arena, first->container.image), reports.count, reports.count == 1 ? "" : "s");
    bool mixed = false;
    each (report, reports) {
        mixed |= !same(report->container.image, first->container.image) || !same(report->profile, first->profile) ||
                 (!same(report->container.name, first->container.name) &&
                  !(report->series && same(report->series, first->series)));
        if (report->outcome != OUTCOME_COMPLETE)
            text_printf(out, "   a run is %s: %s\n", outcome_name(report->outcome),
                        printable(arena, report->reason ?: "its counts are those so far"));
        if (report->exit_status)
            text_printf(out, "   a run failed, with exit status %u\n", report->exit_status);
    }
    if (mixed)
        text_add(out, "   these may not be repeats of one job: their names, images or profiles differ\n");
}

static void write_table(struct arena *arena, report_list before, report_list after, change_list changes, bool colour,
                        struct text *out)
{
    struct columns columns = {.arena = arena, .alignment = "lrrLrrl", .colour = colour};
    bool has_repeats = before.count > 1 && after.count > 1;
    remark_list absent = {0};

    add_side(arena, out, "A", before);
    add_side(arena, out, "B", after);
    columns_line(&columns, STYLE_BOLD, "", "A", "B", "", "change", has_repeats ? "noise" : "", NULL);
    each (change, changes) {
        const char *unit = *change->before.unit ? change->before.unit : change->after.unit;
        bool known = !isnan(change->percent), judged = known && has_repeats;

        if (!status_has_value(change->before.status) && !status_has_value(change->after.status)) {
            remarks_add(arena, &absent, change->after.reason ?: "it was not measured", change->name);
            continue;
        }
        columns_line(&columns, change->beyond_noise ? STYLE_WARNING : STYLE_PLAIN, change->name,
                     shown(arena, change->before), shown(arena, change->after), same(unit, "ns") ? "ms" : unit,
                     !known                   ? ""
                     : isinf(change->percent) ? "from 0"
                                              : arena_printf(arena, "%+.2f%%", change->percent),
                     judged && isfinite(change->noise) ? arena_printf(arena, "±%.2f%%", change->noise) : "",
                     !known    ? (status_has_value(change->before.status) ? change->after : change->before).reason ?: ""
                     : !judged ? ""
                     : change->beyond_noise ? "exceeds the noise"
                                            : "within the noise",
                     NULL);
    }
    text_add(out, "\n");
    columns_render(&columns, "  ", out);
    each (cause, absent)
        text_printf(out, "\n  Not compared: %s:\n    %s\n", printable(arena, join(arena, cause->names, ", ")),
                    printable(arena, cause->reason));
    if (!has_repeats)
        text_add(out, "\n  The noise is not known: that takes repeats on both sides (oci-perf run -r N).\n");
}

static void write_json(change_list changes, strings broken, struct text *out)
{
    struct json_writer writer = {.out = out, .line_depth = 2};

    put_object(&writer, NULL);
    put_array(&writer, "changes");
    each (change, changes) {
        put_object(&writer, NULL);
        put_string(&writer, "name", change->name);
        put_double(&writer, "a", status_has_value(change->before.status) ? change->before.mean : NAN, 15);
        put_double(&writer, "b", status_has_value(change->after.status) ? change->after.mean : NAN, 15);
        put_string(&writer, "status", status_name(MAX(change->before.status, change->after.status)));
        put_double(&writer, "change_percent", change->percent, 6);
        put_double(&writer, "noise_percent", change->noise, 6);
        if (isnan(change->noise))
            put_null(&writer, "exceeds_noise");
        else
            put_bool(&writer, "exceeds_noise", change->beyond_noise);
        end_object(&writer);
    }
    end_array(&writer);
    put_strings(&writer, "failed", broken);
    end_object(&writer);
}

int diff_write(struct cli *cli, report_list before, report_list after, bool colour, struct text *out)
{
    change_list changes = compare_all(cli->arena, before, after);
    strings broken = broken_rules(cli, before, after);

    if (option(cli, "json") || same(option(cli, "format"), "json")) {
        write_json(changes, broken, out);
        return broken.count > 0;
    }
    write_table(cli->arena, before, after, changes, colour, out);
    each (failure, broken) {
        text_add(out, failure == broken.items ? "\n" : "");
        add_styled(out, colour, STYLE_BAD, printable(cli->arena, *failure));
        text_add(out, "\n");
    }
    return broken.count > 0;
}

static int run(struct cli *cli)
{
    report_list before, after;

    if (expect_operands(cli, 2, 2) < 0 || diff_check_rules(cli) < 0 ||
        diff_load(cli, cli->operands.items[0], &before) < 0 || diff_load(cli, cli->operands.items[1], &after) < 0)
        return -1;
    return diff_write(cli, before, after, wants_colour(STDOUT_FILENO), &cli->out);
}

const struct command diff_command = {
    "diff",
    "CONTAINER|FILE CONTAINER|FILE",
    "compare two runs, or two sets of repeats",
    "Shows how each number changed from A to B, and whether that exceeds the noise (Welch's test at\n95%). A side is a "
    "container's latest run with its repeats, a run's id, a file that holds a report\nor a list of them, or a "
    "directory of such files. A rule fails if its number is missing on either side,\nor if a run is partial or failed.",
    "oci-perf diff old new\noci-perf diff --fail-if 'instructions>2%' baseline.json build.json",
    (const struct cli_option[]){OPTION_FAIL_IF, OPTION_JSON, {0}},
    .run = run};
