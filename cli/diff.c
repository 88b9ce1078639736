#include "cli/diff.h"

#include "base/clock.h"
#include "query/latest.h"
#include "query/query.h"
#include "report/change.h"
#include "report/codec.h"
#include "report/own_part.h"
#include "report/run_set.h"
#include "report/slowdown.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static int load_side(struct cli *cli, const char *reference, report_list *reports)
{
    struct report latest;
    struct stat status;
    bool exists = stat(reference, &status) == 0, is_path = strchr(reference, '/') || ends_with(reference, ".json");
    bool may_be_in_pod = !exists && split(cli->arena, reference, "/").count == 3;

    *reports = (report_list){0};
    if ((!is_path || may_be_in_pod) && query_latest(cli->arena, &cli->config, reference, &latest, &cli->error) == 0) {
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

struct comparison {
    struct arena *arena;
    report_list before, after; /* their own parts, if both have one */
    change_list changes;
    struct report mean_before, mean_after;
    struct slowdown slowdown;
    struct gate_verdict verdict;
};

static struct comparison compare(struct cli *cli, report_list before, report_list after)
{
    struct comparison comparison = {cli->arena, before, .after = after};

    if (reports_have_own_part(before) && reports_have_own_part(after)) {
        comparison.before = option_own_part(cli, before);
        comparison.after = option_own_part(cli, after);
    }
    comparison.changes = changes_between(cli->arena, comparison.before, comparison.after);
    comparison.mean_before = report_mean(cli->arena, comparison.before);
    comparison.mean_after = report_mean(cli->arena, comparison.after);
    comparison.verdict = gate_judge(cli, comparison.before, comparison.after);

    struct change duration = change_of(comparison.before, comparison.after, "duration_time");
    comparison.slowdown = slowdown_between(cli->arena, &comparison.mean_before, &comparison.mean_after,
                                           duration.noise / 100 * duration.before.mean);
    return comparison;
}

static const char *shown(struct arena *arena, struct sample sample)
{
    bool is_clock = same(sample.unit, "ns");

    if (!status_has_value(sample.status))
        return "-";
    if (same(sample.unit, "bytes"))
        return arena_printf(arena, "%s%s", sample.status ? "~" : "", bytes_format(arena, sample.mean));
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
        if (report_has_failed(report))
            text_printf(out, "   a run failed, with %s\n", failure_shown(arena, report));
    }
    if (mixed)
        text_add(out, "   these may not be repeats of one job: their names, images or profiles differ\n");
}

static void add_line(struct text *out, bool colour, enum style style, const char *line)
{
    add_styled(out, colour, style, printable(out->arena, line));
    text_add(out, "\n");
}

static void add_causes(const struct comparison *comparison, bool colour, struct text *out)
{
    const struct slowdown *slowdown = &comparison->slowdown;
    double percent = slowdown->ns / (double)comparison->mean_before.duration_ns * 100;

    if (!slowdown->findings.count)
        return;
    text_add(out, "\n");
    if (slowdown->ns > 0 && slowdown->findings.items->cause > CAUSE_FAILED)
        add_line(out, colour, STYLE_BOLD,
                 arena_printf(comparison->arena, "B took %s (%.0f%%) longer%s. The main cause: %s.",
                              duration_format(comparison->arena, count_round(slowdown->ns)), percent,
                              slowdown->lacks_steal ? ", steal time aside" : "",
                              cause_name(slowdown->findings.items->cause)));
    each (finding, slowdown->findings)
        add_line(out, colour, finding->cause <= CAUSE_FAILED ? STYLE_BAD : STYLE_WARNING, finding->message);
}

static const char *judgement(const struct change *change, bool has_repeats)
{
    if (isnan(change->percent))
        return (status_has_value(change->before.status) ? change->after : change->before).reason ?: "";
    if (!has_repeats)
        return "";
    return change->beyond_noise ? "exceeds the noise" : "within the noise";
}

static void add_change(struct columns *columns, const struct change *change, bool has_repeats)
{
    struct arena *arena = columns->arena;
    const char *unit = *change->before.unit ? change->before.unit : change->after.unit;
    const char *percent = "", *noise = "";

    if (same(unit, "ns") || same(unit, "bytes"))
        unit = same(unit, "ns") ? "ms" : "";
    if (!isnan(change->percent))
        percent = isinf(change->percent) ? "from 0" : arena_printf(arena, "%+.2f%%", change->percent);
    if (!isnan(change->percent) && has_repeats && isfinite(change->noise))
        noise = arena_printf(arena, "±%.2f%%", change->noise);
    columns_line(columns, change->beyond_noise ? STYLE_WARNING : STYLE_PLAIN, change->name,
                 shown(arena, change->before), shown(arena, change->after), unit, percent, noise,
                 judgement(change, has_repeats), NULL);
}

static void add_setup_line(const struct comparison *comparison, struct text *out)
{
    const struct report *a = &comparison->mean_before, *b = &comparison->mean_after;

    if (a->setup.is_known && b->setup.is_known)
        text_printf(out, "  The runtime's set-up is %s: %s in A, %s in B.\n",
                    a->is_own_part ? "counted only in resources, such as cpu_user" : "included",
                    duration_format(comparison->arena, a->setup.value),
                    duration_format(comparison->arena, b->setup.value));
    else if (a->setup.is_known || b->setup.is_known)
        text_printf(out, "  The runtime's set-up is included, since it is not known for %s.\n",
                    a->setup.is_known ? "B" : "A");
}

static void write_table(const struct comparison *comparison, bool colour, struct text *out)
{
    struct arena *arena = comparison->arena;
    struct columns columns = {.arena = arena, .alignment = "lrrLrrl", .colour = colour};
    bool has_repeats = comparison->before.count > 1 && comparison->after.count > 1;
    remark_list absent = {0};

    add_side(arena, out, "A", comparison->before);
    add_side(arena, out, "B", comparison->after);
    add_causes(comparison, colour, out);
    columns_line(&columns, STYLE_BOLD, "", "A", "B", "", "change", has_repeats ? "noise" : "", NULL);
    each (change, comparison->changes) {
        const struct sample *worse = change->before.status > change->after.status ? &change->before : &change->after;
        bool is_resource = resource_find(change->name) != RESOURCE_COUNT;
        bool has_any = status_has_value(change->before.status) || status_has_value(change->after.status);

        if (!has_any || (is_resource && isnan(change->percent)))
            remarks_add(arena, &absent, change->name, STATUS_UNSUPPORTED, worse->reason ?: "it was not measured");
        else if (!is_resource || change->before.mean != 0 || change->after.mean != 0)
            add_change(&columns, change, has_repeats);
    }
    text_add(out, "\n");
    columns_render(&columns, "  ", out);
    text_add(out, "\n");
    add_setup_line(comparison, out);
    each (remark, absent)
        text_printf(out, "  Not compared: %s\n", printable(arena, remark_shown(arena, remark)));
    if (!has_repeats)
        text_add(out, "  The noise is not known: that takes repeats on both sides (oci-perf run -r N).\n");
    text_add(out, comparison->verdict.failures.count ? "\n" : "");
    each (failure, comparison->verdict.failures)
        add_line(out, colour, STYLE_BAD, *failure);
}

static void write_json(const struct comparison *comparison, struct text *out)
{
    const finding_list *causes = &comparison->slowdown.findings;
    struct json_writer writer = {.out = out, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "cause", causes->count ? cause_name(causes->items->cause) : NULL);
    findings_put(&writer, *causes);
    put_bool(&writer, "with_setup", !comparison->mean_before.is_own_part);
    put_array(&writer, "changes");
    each (change, comparison->changes) {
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
    put_strings(&writer, "failed", comparison->verdict.failures);
    put_strings(&writer, "warnings", comparison->verdict.warnings);
    end_object(&writer);
}

int diff_write(struct cli *cli, report_list before, report_list after, bool colour, struct text *out)
{
    struct comparison comparison = compare(cli, before, after);

    if (option(cli, "json") || same(option(cli, "format"), "json")) {
        write_json(&comparison, out);
    } else {
        write_table(&comparison, colour, out);
        each (warning, comparison.verdict.warnings)
            add_line(out, colour, STYLE_WARNING, arena_printf(cli->arena, "warning: %s", *warning));
    }
    return comparison.verdict.failures.count > 0;
}

static int run(struct cli *cli)
{
    report_list before, after;

    if (expect_operands(cli, 2, 2) < 0 || gate_check_rules(cli) < 0 ||
        diff_load(cli, cli->operands.items[0], &before) < 0 || diff_load(cli, cli->operands.items[1], &after) < 0)
        return -1;
    return diff_write(cli, before, after, wants_colour(STDOUT_FILENO), &cli->out);
}

const struct command diff_command = {
    "diff",
    "CONTAINER|FILE CONTAINER|FILE",
    "compare two runs, or two sets of repeats",
    "Says why B is slower than A, if it is. Shows how each number changed, and whether that exceeds the\nnoise "
    "(Welch's test at 95%). A side is a container's latest run with its repeats, a run's id, a file\nthat holds a "
    "report or a list of them, or a directory of such files. A rule fails if its number is\nmissing on either side, or "
    "if a run is partial, failed or was OOM-killed.",
    "oci-perf diff old new\noci-perf diff --fail-if 'instructions>2%' baseline.json build.json",
    (const struct cli_option[]){OPTION_FAIL_IF, OPTION_WITH_SETUP, OPTION_JSON, {0}},
    .run = run};
