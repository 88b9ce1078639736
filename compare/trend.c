#include "compare/trend.h"

#include "compare/rule.h"
#include "compare/statistics.h"
#include "report/own_part.h"

#include <math.h>

static struct trend_line *line_of(struct trend *trend, const char *job)
{
    each (line, trend->lines)
        if (same(line->job, job))
            return line;

    struct trend_line *line = PUSH(trend->arena, &trend->lines);
    line->job = arena_strdup(trend->arena, job);
    return line;
}

/* The runs come in order, so a series is among the last points. A label's value may come again at any time. */
static struct trend_point *point_of(struct trend *trend, struct trend_line *line, const char *key)
{
    enum { NEAREST = 64 };
    size_t first = trend->label_key ? 0 : excess(line->points.count, NEAREST);

    for (size_t i = line->points.count; i > first; i--)
        if (same(line->points.items[i - 1].key, key))
            return &line->points.items[i - 1];

    struct trend_point *point = PUSH(trend->arena, &line->points);
    *point = (struct trend_point){arena_strdup(trend->arena, key), .started = UINT64_MAX};
    return point;
}

static void note_lack(struct trend *trend, strings names, const char *reason)
{
    if (trend->lack_value++)
        return;
    trend->reason = arena_strdup(trend->arena, reason);
    each (name, names)
        *PUSH(trend->arena, &trend->other_numbers) = arena_strdup(trend->arena, *name);
}

static void add_value(struct trend *trend, const struct report *report, const char *label, struct sample sample)
{
    SCOPED_ARENA(scratch);
    const char *image = report->container.image;
    const char *key = label ? arena_printf(&scratch, "%s\n%s", label, image ?: "") : report->series ?: report->run_id;
    struct trend_point *point = point_of(trend, line_of(trend, job_name(&scratch, report)), key);

    point->label = point->label ?: arena_strdup(trend->arena, label);
    point->image = point->image ?: arena_strdup(trend->arena, image);
    point->started = MIN(point->started, report_began(report));
    point->is_inexact |= sample.status != STATUS_COUNTED;
    *PUSH(trend->arena, &point->values) = sample.mean;
    trend->unit = trend->unit ?: arena_strdup(trend->arena, sample.unit);
}

void trend_add(struct trend *trend, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const char *label = trend->label_key ? label_value(report->labels, trend->label_key) : NULL;
    struct report shown = trend->with_setup ? *report : report_own_part(&scratch, report);
    struct side side = {.runs = {&shown, 1}};

    if (trend->label_key && !label) {
        trend->lack_label++;
        return;
    }
    if (report->outcome != OUTCOME_COMPLETE || report_has_failed(report) ||
        resource_value(report, RESOURCE_OOM_KILLS)) {
        trend->failed++;
        return;
    }

    strings names = sides_number_names(&scratch, (side_list){&side, 1});
    const char *name = rule_find_number(&scratch, &(struct rule){.name = trend->number}, names);
    struct sample sample = name ? sample_of(side.runs, name) : (struct sample){.status = STATUS_INVALID};
    if (!status_has_value(sample.status)) {
        note_lack(trend, names, sample.reason);
        return;
    }
    /* Beside the others it would look like a regression. */
    if (!trend->with_setup && !shown.is_own_part && resource_find(name) == RESOURCE_COUNT &&
        !report_began_after_setup(report)) {
        sample.status = STATUS_SCALED;
        trend->lack_own_part++;
    }
    add_value(trend, report, label, sample);
}

static int compare_points(const void *left, const void *right)
{
    const struct trend_point *a = left, *b = right;

    return ORDER(a->started, b->started) ?: strcmp(a->key, b->key);
}

void trend_finish(struct trend *trend)
{
    each (line, trend->lines) {
        SORT(line->points, compare_points);
        each (point, line->points) {
            SCOPED_ARENA(scratch);
            const double *sorted = values_sorted(&scratch, point->values.items, point->values.count);

            point->median = median_of(sorted, point->values.count);
            point->least = sorted[0];
            point->most = sorted[point->values.count - 1];
        }
    }
}

static void add_remark(const struct trend *trend, strings *remarks, size_t runs, const char *what)
{
    if (runs)
        *PUSH(trend->arena, remarks) =
            arena_printf(trend->arena, "Left out: %zu run%s %s", runs, runs == 1 ? "" : "s", what);
}

strings trend_remarks(const struct trend *trend)
{
    struct arena *arena = trend->arena;
    strings remarks = {0};

    add_remark(trend, &remarks, trend->lack_label, arena_printf(arena, "without the label %s", trend->label_key ?: ""));
    add_remark(trend, &remarks, trend->failed, "that failed, or did not run to a counted end");
    add_remark(trend, &remarks, trend->lack_value,
               arena_printf(arena, "without %s%s%s", trend->number, trend->reason ? ": " : "", trend->reason ?: ""));
    if (trend->lack_own_part)
        *PUSH(arena, &remarks) = arena_printf(arena,
                                              "~ The runtime's set-up is not known for %zu of the runs, and so is "
                                              "included there; --with-setup includes it in all",
                                              trend->lack_own_part);
    return remarks;
}
