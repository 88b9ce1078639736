#include "analysis/trend.h"

#include "analysis/rule.h"
#include "analysis/statistics.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "model/ending.h"

/* The index that `map` has for that key. A new key gets `index`. */
static size_t index_for(struct trend *trend, struct hash_map *map, const char *key, size_t index)
{
    map->arena = trend->arena;

    void **slot = hash_map_slot(map, key, strlen(key));
    *slot = *slot ?: arena_copy(trend->arena, &index, 1, sizeof index);
    return *(const size_t *)*slot;
}

static struct trend_line *first_of_job(struct trend *trend, const char *job)
{
    size_t index = index_for(trend, &trend->first_lines, job, trend->lines.count);

    return index < trend->lines.count ? &trend->lines.items[index] : NULL;
}

#define each_line_from(line, first, trend)                                                                             \
    for (struct trend_line *line = (first); line;                                                                      \
         line = line->next_of_job ? &(trend)->lines.items[line->next_of_job] : NULL)

/* Finds or adds the run's line. A run with unknown options joins the first line that has its job and limits. */
static struct trend_line *line_of(struct trend *trend, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const struct limits main_limits = {true, report->limits.cpus, .memory_bytes = report->limits.memory_bytes};
    const char *job = job_name(&scratch, report), *limits = limits_shown(&scratch, &main_limits) ?: "";
    struct trend_line *found = NULL;
    strings options = {0};

    /* Paths on the host are ignored: a build often has a directory of its own, and would start a new line each time. */
    each (option, report->options)
        if (!starts_with_any(*option, STRINGS("-v ", "--volume ", "--mount ", "--env-file ", "--cgroup-parent ")))
            *PUSH(&scratch, &options) = *option;
    if (report->delay_ns)
        *PUSH(&scratch, &options) = arena_printf(&scratch, "-D %g", (double)report->delay_ns / MILLISECOND);
    each_line_from (line, first_of_job(trend, job), trend) {
        if (same(line->limits, limits) &&
            (!line->knows_options || !report->knows_options || strings_equal(line->options, options))) {
            found = line;
            break;
        }
        if (!line->next_of_job) {
            line->next_of_job = trend->lines.count;
            break;
        }
    }
    if (!found) {
        found = PUSH(trend->arena, &trend->lines);
        found->job = arena_strdup(trend->arena, job);
        found->limits = arena_strdup(trend->arena, limits);
    }
    each (option, options)
        if (!found->knows_options)
            *PUSH(trend->arena, &found->options) = arena_strdup(trend->arena, *option);
    found->knows_options |= report->knows_options;
    return found;
}

static const char *point_key(struct arena *arena, const struct report *report, const char *label)
{
    const char *series = report->series ?: report->run_id, *options = join(arena, report->options, "\n");
    bool has_hidden_value = strstr(options, HIDDEN_MARK) || strstr(report->title ?: "", HIDDEN_MARK);

    if (!label || has_hidden_value)
        return series;
    return arena_printf(arena, "%s\n%s\n%s\n%llu", label, report->container.image ?: "", options,
                        (unsigned long long)report->delay_ns);
}

/* The runs come in order, so a series is among the last points. A label's value may come again at any time. */
static struct trend_point *point_of(struct trend *trend, struct trend_line *line, const char *key)
{
    enum { NEAREST = 64 };
    SCOPED_ARENA(scratch);
    size_t first = excess(line->points.count, NEAREST), end = line->points.count;

    if (trend->label_key) {
        first = index_for(trend, &trend->labelled_points,
                          arena_printf(&scratch, "%td %s", line - trend->lines.items, key), end);
        end = MIN(first + 1, end);
    }
    for (size_t i = end; i > first; i--)
        if (same(line->points.items[i - 1].key, key))
            return &line->points.items[i - 1];

    struct trend_point *point = PUSH(trend->arena, &line->points);
    *point = (struct trend_point){arena_strdup(trend->arena, key), .started = UINT64_MAX};
    return point;
}

void trend_add(struct trend *trend, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const char *label = trend->label_key ? label_value(report->labels, trend->label_key) : NULL;
    struct report shown = trend->with_setup ? *report : report_without_setup(&scratch, report);
    struct side side = {.runs = {&shown, 1}};

    if (trend->label_key && !label) {
        trend->lack_label++;
        return;
    }
    if (!report_has_finished(report)) {
        trend->failed++;
        return;
    }

    strings names = sides_number_names(&scratch, (side_list){&side, 1});
    const char *name = rule_find_number(&scratch, &(struct rule){.name = trend->number}, names);
    struct sample sample = name ? sample_of(side.runs, name) : (struct sample){.status = STATUS_INVALID};
    if (!status_has_value(sample.status)) {
        if (trend->lack_value++)
            return;
        trend->reason = arena_strdup(trend->arena, sample.reason);
        each (other, names)
            *PUSH(trend->arena, &trend->other_numbers) = arena_strdup(trend->arena, *other);
        return;
    }
    /* A value that includes the set-up would look like a regression beside the others. */
    if (!trend->with_setup && !shown.excludes_setup && !report_began_after_setup(report)) {
        sample.status = STATUS_SCALED;
        trend->lack_setup++;
    }

    struct trend_point *point = point_of(trend, line_of(trend, report), point_key(&scratch, report, label));
    point->label = point->label ?: arena_strdup(trend->arena, label);
    point->image = point->image ?: arena_strdup(trend->arena, report->container.image);
    point->started = MIN(point->started, report_began(report));
    point->is_upper_bound |= sample.bound == BOUND_UPPER;
    point->is_inexact |= sample.status != STATUS_COUNTED;
    *PUSH(trend->arena, &point->values) = sample.mean;
    trend->unit = trend->unit ?: arena_strdup(trend->arena, sample.unit);
}

static int compare_points(const void *left, const void *right)
{
    const struct trend_point *a = left, *b = right;

    return ORDER(a->started, b->started) ?: strcmp(a->key, b->key);
}

/* The job's name, followed by the settings that set this line apart from the job's other lines. */
static const char *name_of_line(struct trend *trend, const struct trend_line *line)
{
    struct trend_line *first = first_of_job(trend, line->job);
    strings settings = {0};
    bool has_other_limits = false;

    each (option, line->options) {
        bool is_common = true;

        each_line_from (other, first, trend)
            is_common &= strings_contain(other->options, *option);
        if (!is_common)
            *PUSH(trend->arena, &settings) = *option;
    }
    each_line_from (other, first, trend)
        has_other_limits |= !same(other->limits, line->limits);
    if (!settings.count && has_other_limits)
        *PUSH(trend->arena, &settings) = *line->limits ? line->limits : "no limits";
    return settings.count ? arena_printf(trend->arena, "%s (%s)", line->job, join(trend->arena, settings, " "))
                          : line->job;
}

void trend_finish(struct trend *trend)
{
    const char **names = NEW(trend->arena, const char *, trend->lines.count);

    each (line, trend->lines)
        names[line - trend->lines.items] = name_of_line(trend, line);
    each (line, trend->lines) {
        line->job = names[line - trend->lines.items];
        SORT(line->points, compare_points);
        each (point, line->points) {
            SCOPED_ARENA(scratch);
            const double *sorted = values_sorted(&scratch, point->values.items, point->values.count);

            point->mean = moments_of(sorted, point->values.count).mean;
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
    if (trend->lack_setup)
        *PUSH(arena, &remarks) = arena_printf(arena,
                                              "~ The runtime's set-up is not known for %zu of the runs, and so is "
                                              "included there; --with-setup includes it in all",
                                              trend->lack_setup);
    return remarks;
}
