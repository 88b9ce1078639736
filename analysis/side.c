#include "analysis/side.h"

#include "analysis/evaluate.h"
#include "analysis/without_setup.h"
#include "base/hash_map.h"
#include "metrics/program.h"
#include "model/ending.h"

static const char *find_title(struct arena *arena, report_list runs)
{
    const struct report *first = runs.items;
    const char *pod = container_pod_title(&first->container);

    if (first->title)
        return first->title;
    /* Each repeat may have got another random name. */
    if (first->container.image && !same(first->container.name, runs.items[runs.count - 1].container.name))
        return first->container.image;
    if (pod && *first->container.id)
        return arena_printf(arena, "%s/%s", pod, report_title(arena, first));
    return report_title(arena, first);
}

const char *side_letter(struct arena *arena, size_t index)
{
    return index <= 'Z' - 'A' ? arena_printf(arena, "%c", (char)('A' + index)) : arena_printf(arena, "%zu", index + 1);
}

void sides_add(struct arena *arena, side_list *sides, report_list runs)
{
    const char *letter = side_letter(arena, sides->count);

    *PUSH(arena, sides) = (struct side){letter, find_title(arena, runs), .runs = runs};
}

size_t side_run_count(const struct side *side)
{
    return side->stream ? side->stream->count : side->runs.count;
}

struct visit {
    report_visitor *visit;
    void *context;
};

static bool visit_without_setup(void *context, struct arena *arena, const struct report *run)
{
    const struct visit *visit = context;
    const struct report program = report_without_setup(arena, run);

    return visit->visit(visit->context, arena, &program);
}

void side_each_run(const struct side *side, report_visitor *visit, void *context)
{
    if (side->stream && side->subtracts_setup)
        side->stream->visit_each(side->stream, visit_without_setup, &(struct visit){visit, context});
    else if (side->stream)
        side->stream->visit_each(side->stream, visit, context);
    for (size_t i = 0; !side->stream && i < side->runs.count; i++) {
        SCOPED_ARENA(scratch);

        visit(context, &scratch, &side->runs.items[i]);
    }
}

uint64_t report_began(const struct report *report)
{
    uint64_t time;

    return parse_u64(report->series, &time) ? time : report->started;
}

static int compare_ages(const void *left, const void *right)
{
    const struct report *a = left, *b = right;

    return ORDER(report_began(a), report_began(b)) ?: ORDER(a->started, b->started);
}

side_list sides_to_show(struct arena *arena, report_list reports, bool is_list)
{
    /* Repeats are close together in the list: only the other sides of their comparison lie between them. */
    enum { NEAREST = 64 };
    LIST(report_list) groups = {0};
    side_list sides = {0};

    /* An exported file has the latest run first, but the sides of a comparison must keep their own order. */
    if (is_list || (reports.count && reports.items->interim_tests)) {
        reports.items = arena_copy(arena, reports.items, reports.count, sizeof *reports.items);
        SORT(reports, compare_ages);
    }
    each (report, reports) {
        report_list *group = NULL;

        for (size_t i = excess(groups.count, NEAREST); report->series && i < groups.count; i++)
            if (same(groups.items[i].items->series, report->series))
                group = &groups.items[i];
        *PUSH(arena, group ?: PUSH(arena, &groups)) = *report;
    }
    each (group, groups)
        sides_add(arena, &sides, *group);
    return sides;
}

/*
 * How many of the first sides come from one `compare`, which gives its sides consecutive `series` values. At least 1.
 */
static size_t count_interleaved(side_list sides)
{
    SCOPED_ARENA(scratch);
    uint64_t first, series;
    size_t count = 0;

    if (!parse_u64(sides.items->runs.items->series, &first))
        return 1;
    each (side, sides) {
        const struct report *run = side->runs.items;

        if (!same(run->side, side_letter(&scratch, count)) || !parse_u64(run->series, &series) ||
            series != first + count)
            break;
        count++;
    }
    return MAX(count, 1);
}

bool sides_are_interleaved(side_list sides)
{
    return sides.count > 1 && count_interleaved(sides) == sides.count;
}

side_list sides_take_comparison(struct arena *arena, side_list sides, size_t *position)
{
    size_t count = count_interleaved((side_list){sides.items + *position, sides.count - *position});
    side_list taken = {0};

    while (taken.count < count)
        sides_add(arena, &taken, sides.items[(*position)++].runs);
    return taken;
}

/* A run that failed or was skipped decides no rule, and must not bring the set-up into the other sides' numbers. */
static bool has_inseparable_setup(const struct report *run)
{
    if (run->outcome == OUTCOME_SKIPPED || report_has_nonzero_exit(run))
        return false;
    return !report_knows_setup(run) && !report_began_after_setup(run);
}

side_list sides_without_setup(struct arena *arena, side_list sides)
{
    side_list own = {0};

    each (side, sides) {
        each (run, side->runs)
            if (has_inseparable_setup(run))
                return sides;
        *PUSH(arena, &own) =
            (struct side){side->letter, side->title, reports_without_setup(arena, side->runs), side->stream, true};
    }
    return own;
}

static void add_once(struct arena *arena, strings *list, const char *text)
{
    if (!strings_contain(*list, text))
        *PUSH(arena, list) = text;
}

static void add_name(struct arena *arena, strings *names, struct hash_map *added, const char *name)
{
    void **slot = hash_map_slot(added, name, strlen(name));

    if (!*slot)
        *PUSH(arena, names) = name;
    *slot = added;
}

strings sides_number_names(struct arena *arena, side_list sides)
{
    SCOPED_ARENA(scratch);
    struct hash_map added = HASH_MAP(&scratch);
    strings names = {0};

    add_name(arena, &names, &added, DURATION);
    each (side, sides)
        each (event, side->runs.items->events)
            add_name(arena, &names, &added, event->name);
    each (side, sides)
        each (metric, side->runs.items->metrics)
            add_name(arena, &names, &added, metric_label(arena, metric));
    each (side, sides)
        each (resource, side->runs.items->resources)
            add_name(arena, &names, &added, resource->name);
    return names;
}

label_list side_labels(struct arena *arena, const struct side *side)
{
    label_list common = {0};

    each (label, side->runs.items->labels) {
        bool is_common = true;

        each (run, side->runs)
            is_common &= same(label_value(run->labels, label->key), label->value);
        if (is_common)
            *PUSH(arena, &common) = *label;
    }
    return common;
}

const struct report *side_unfinished_run(const struct side *side)
{
    each (run, side->runs)
        if (!report_has_finished(run))
            return run;
    return NULL;
}

bool side_is_of_pods(const struct side *side)
{
    const struct report *first = side->runs.items;

    return first->is_window && first->title && same(first->title, first->container.pod.revision);
}

bool side_is_uncounted(const struct side *side)
{
    each (run, side->runs)
        if (run->outcome == OUTCOME_SKIPPED)
            return true;
    return false;
}

bool run_is_repeat_of(const struct report *run, const struct report *first)
{
    if (!same(run->container.image, first->container.image) || !same(run->profile, first->profile))
        return false;
    if (run->knows_options && first->knows_options && !strings_equal(run->options, first->options))
        return false;
    return same(run->container.name, first->container.name) || (run->series && same(run->series, first->series));
}

strings side_cautions(struct arena *arena, const struct side *side)
{
    strings cautions = {0};

    each (run, side->runs) {
        if (run->outcome == OUTCOME_RUNNING && !run->is_window)
            add_once(arena, &cautions, "a container is still running, so its counts are those so far");
        else if (!report_has_finished(run))
            add_once(arena, &cautions, arena_printf(arena, "a run %s", unfinished_shown(arena, run)));
        if (run->outcome != OUTCOME_SKIPPED && !run_is_repeat_of(run, side->runs.items))
            add_once(arena, &cautions,
                     "these may not be repeats of one job: their names, images, options or profiles differ");
    }
    return cautions;
}

const char *job_name(struct arena *arena, const struct report *report)
{
    const char *image = report->container.image, *title = report->title ?: image;

    if (!title || (!report->title && report->container.pod.namespace))
        return report_title(arena, report);

    const char *tag = image ? image + strlen(image_repository(arena, image)) : "";
    const char *found = *tag ? strstr(title, tag) : NULL;
    return found ? arena_printf(arena, "%.*s%s", (int)(found - title), title, found + strlen(tag)) : title;
}

static bool event_depends_on_machine(const struct number *event)
{
    const strings counts_of_work = STRINGS("instructions", "branches", "page-faults", "faults", "minor-faults");
    enum resource resource = resource_find(event->name);

    if (resource != RESOURCE_COUNT)
        return same(event->unit, "ns") || resource == RESOURCE_MEMORY_REFAULTS;
    each (name, counts_of_work)
        if (number_is_named(event, *name))
            return false;
    return !starts_with(event->name, "syscalls:") && !starts_with(event->name, "raw_syscalls:");
}

bool number_depends_on_machine(const struct report *run, const char *name)
{
    SCOPED_ARENA(scratch);
    const struct report_metric *metric = report_find_metric(run, name);
    const struct number *event = report_find_number(run, name);

    if (!metric)
        return !event || event_depends_on_machine(event);

    number_pointers inputs = metric_inputs(&scratch, run, metric);
    each (input, inputs)
        if (*(*input)->name && event_depends_on_machine(*input))
            return true;
    return !metric->program || program_reads_duration(metric->program);
}

strings metric_input_names(struct arena *arena, const struct report *run, const struct report_metric *metric)
{
    number_pointers inputs = metric_inputs(arena, run, metric);
    strings names = {0};

    each (input, inputs)
        if (*(*input)->name)
            *PUSH(arena, &names) = (*input)->name;
    return names;
}
