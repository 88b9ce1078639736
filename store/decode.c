/* From JSON to a report. Unknown members are passed over, and all but the essential ones may be missing. */
#include "base/clock.h"
#include "base/file.h"
#include "store/codec.h"
#include "store/history_codec.h"
#include "store/table_codec.h"

#include <limits.h>
#include <math.h>

enum { MOST_RESOURCES = 256 };

static double get_scale(const struct json *object)
{
    double scale;

    return json_double(json_get(object, "scale"), &scale) ? scale : 1;
}

static bool get_count(const struct json *object, struct count *count)
{
    *count = (struct count){0, json_get_u64(object, "raw"), json_get_u64(object, "enabled_ns"),
                            json_get_u64(object, "running_ns")};
    return json_u64(json_get(object, "count") ?: json_get(object, "value"), &count->value);
}

static struct setup_part get_setup(const struct json *object)
{
    struct setup_part setup = {.error = json_get_u64(object, "setup_error")};

    setup.is_known = json_u64(json_get(object, "setup_count") ?: json_get(object, "setup"), &setup.value);
    return setup;
}

static bool get_event(struct arena *arena, const struct json *object, struct number *event)
{
    uint64_t group;

    *event = (struct number){
        .name = json_get_string(object, "name"),
        .unit = json_get_string(object, "unit") ?: "",
        .reason = json_get_string(object, "reason"),
        .group = json_u64(json_get(object, "group"), &group) && group <= INT_MAX ? (int)group : -1,
        .scale = get_scale(object),
        .setup = get_setup(object),
    };
    json_each (item, json_get(object, "pmus")) {
        struct pmu_count *on_pmu = PUSH(arena, &event->pmu_counts);

        on_pmu->pmu = json_get_string(item, "pmu") ?: "";
        get_count(item, &on_pmu->count);
    }
    return event->name && status_parse(json_get_string(object, "status"), &event->status) &&
           (get_count(object, &event->count) || !status_has_value(event->status));
}

static bool get_metric(const struct json *object, struct report_metric *metric)
{
    *metric = (struct report_metric){
        .name = json_get_string(object, "name"),
        .pmu = json_get_string(object, "pmu"),
        .unit = json_get_string(object, "unit") ?: "",
        .reason = json_get_string(object, "reason"),
        .value = NAN,
        .scale = get_scale(object),
        .program = json_get_string(object, "program"),
        .threshold = json_get_string(object, "threshold"),
        .split = json_get_bool(object, "split"),
        .over_threshold = json_get_bool(object, "over_threshold"),
    };
    return metric->name && status_parse(json_get_string(object, "status"), &metric->status) &&
           (!status_has_value(metric->status) || json_double(json_get(object, "value"), &metric->value));
}

static bool get_resource(struct arena *arena, const struct json *object, struct report *report)
{
    const struct number_type type = {json_get_string(object, "name"), json_get_string(object, "unit") ?: "",
                                     same(json_get_string(object, "kind"), "peak") ? KIND_PEAK : KIND_COUNTER,
                                     json_get_string(object, "description") ?: ""};

    if (!type.name)
        return true;

    struct number *resource = resources_ensure(arena, &report->resources, &type, "it is not in the report");
    resource->reason = json_get_string(object, "reason");
    resource->setup = get_setup(object);
    resource->is_upper_bound = json_get_bool(object, "upper_bound");
    if (!status_parse(json_get_string(object, "status"), &resource->status))
        return false;
    return json_u64(json_get(object, "value"), &resource->count.value) || !status_has_value(resource->status);
}

static struct exit_state get_exit(const struct json *run)
{
    const struct json *object = json_get(run, "exit"), *stopped = json_get(run, "stopped_by_engine");
    struct exit_state exit = {0};
    uint64_t number;

    if (json_u64(json_get(object, "signal"), &number))
        exit.how = EXIT_BY_SIGNAL;
    else if (json_u64(json_get(object, "code"), &number))
        exit.how = EXIT_BY_CODE;
    else
        return exit;
    exit.number = (unsigned)MIN(number, INT_MAX);
    if (json_is(stopped, JSON_TRUE) || json_is(stopped, JSON_FALSE))
        exit.stopper = json_is(stopped, JSON_TRUE) ? STOPPER_ENGINE : STOPPER_NONE;
    return exit;
}

/* NULL if there are no rates. */
static double *get_points(struct arena *arena, const struct json *rates, const struct report *report)
{
    double *points = json_first(rates) ? NEW(arena, double, TIMELINE_POINTS) : NULL;
    size_t point = 0;

    for (const struct json *item = json_first(rates); item && point < TIMELINE_POINTS; item = item->next, point++) {
        double rate;

        if (json_double(item, &rate) && rate > 0)
            points[point] = rate * timeline_seconds(report->timeline.step_ns, report->duration_ns, point);
    }
    return points;
}

static void get_timeline(struct arena *arena, const struct json *object, struct report *report)
{
    const struct json *rates = json_first(json_get(object, "rates"));
    uint64_t step = json_get_u64(object, "step_ns");

    if (!step || step > UINT64_MAX / (TIMELINE_POINTS + 1))
        return;
    report->timeline = (struct timeline){step, json_get_u64(object, "readings")};
    for (size_t i = 0; rates && i < report->events.count; i++, rates = rates->next)
        report->events.items[i].points = get_points(arena, rates, report);
    each (resource, report->resources)
        resource->points = get_points(arena, json_get(json_get(object, "resources"), resource->name), report);
}

int report_from_json(struct arena *arena, const struct json *root, struct report *report, struct error *error)
{
    const struct json *container = json_get(root, "container"), *run = json_get(root, "run");

    *report = (struct report){
        .knows_options = json_is(json_get(run, "options"), JSON_ARRAY),
        .judgement = judgement_get(arena, json_get(root, "comparison")),
        .exit = get_exit(run),
        .limits = limits_get(json_get(root, "limits")),
        .requests = requests_get(root),
        .incidents = incidents_get(arena, root),
        .demand = demand_get(arena, root),
        .sum.failed = json_get_u64(run, "failed_runs"),
    };
    get_fields(arena, container, container_fields, &report->container);
    get_fields(arena, json_get(container, "pod"), pod_fields, &report->container);
    get_fields(arena, run, run_fields, report);
    get_fields(arena, json_get(root, "host"), host_fields, report);
    if (json_get_u64(root, "schema") > REPORT_SCHEMA)
        return fail(error, "written by a later oci-perf");
    if (!report->container.id || !report->run_id)
        return fail(error, "not a report of oci-perf");
    if (!json_get_u64(root, "schema"))
        return fail(error, "\"schema\" must be a whole number, such as %d", REPORT_SCHEMA);
    while (!same(json_get_string(run, "outcome"), outcome_name(report->outcome)))
        if (report->outcome++ == OUTCOME_SKIPPED)
            return fail(error, "\"run.outcome\" is missing or unknown");
    if (!time_parse(json_get_string(run, "started"), &report->started))
        return fail(error, "\"run.started\" must be an RFC 3339 time, such as 2026-01-31T12:00:00Z");
    if (!time_parse(json_get_string(run, "ended"), &report->ended))
        report->ended = report->started + report->duration_ns;
    report->setup.is_known = json_u64(json_get(run, "setup_ns"), &report->setup.value);
    json_double(json_get(run, "cpu_spread"), &report->cpu_spread);
    report->now.is_known = json_double(json_get(run, "cpus_now"), &report->now.cpus);
    report->now.is_estimate = json_get_bool(run, "cpus_now_is_estimate");
    json_each (cause, json_get(run, "causes"))
        report->sum.causes |= (1U << cause_find(json_string(cause))) % (1U << CAUSE_COUNT);
    json_each (label, json_get(run, "labels"))
        if (label->key && json_string(label))
            *PUSH(arena, &report->labels) = (struct label){label->key, label->text};
    json_each (event, json_get(root, "events"))
        if (!get_event(arena, event, PUSH(arena, &report->events)))
            return fail(error, "event %zu has no valid name, status or value", report->events.count);
    report_index_events(arena, report);
    json_each (metric, json_get(root, "metrics"))
        if (!get_metric(metric, PUSH(arena, &report->metrics)))
            return fail(error, "metric %zu has no valid name, status or value", report->metrics.count);
    json_each (resource, json_get(root, "resources")) {
        if (!get_resource(arena, resource, report))
            return fail(error, "resource %s has no valid status or value", json_get_string(resource, "name"));
        if (report->resources.count > MOST_RESOURCES)
            return fail(error, "it has more than %d resources, which is the limit", MOST_RESOURCES);
    }
    get_timeline(arena, json_get(root, "timeline"), report);
    history_get(arena, root, report);
    report->stack_rounds.count = json_get_u64(json_get(root, "stack_rounds"), "rounds");
    if (tables_get(arena, json_get(root, "stack_rounds"), &report->stack_rounds.tables, error) < 0)
        return fail_within(error, "\"stack_rounds\"");
    return tables_get(arena, root, &report->tables, error);
}

/* Guesses which of oci-perf's other output formats a file is in, for an error message. NULL if none fits. */
static const char *guess_contents(struct arena *arena, const char *path)
{
    static const char *const signs[][2] = {{"<!DOCTYPE html", "an HTML page"},
                                           {"container_id,", "CSV"},
                                           {"# HELP ", "Prometheus' series"},
                                           {"Benchmark", "results for benchstat"},
                                           {"\"counter-value\"", "perf's JSON lines"},
                                           {"\"changes\"", "the result of a comparison"},
                                           {" UTC", "a table"},
                                           {"| ---", "Markdown"},
                                           {",100.00,", "perf's CSV"}};
    const char *start = sys_read(arena, NULL, "%s", path) ?: "";

    for (size_t i = 0; i < LENGTH(signs) && !strstr(start, "\"schema\""); i++)
        if (strstr(start, signs[i][0]))
            return signs[i][1];
    return NULL;
}

struct reading {
    report_visitor *visit;
    void *context;
    struct error *error;
    size_t reports;
    bool has_failed;
};

static bool take_item(void *context, struct arena *arena, const struct json *item)
{
    struct reading *reading = context;
    struct report report;

    reading->reports++;
    reading->has_failed = report_from_json(arena, item, &report, reading->error) < 0;
    return !reading->has_failed && reading->visit(reading->context, arena, &report);
}

int report_load_each(const char *path, report_visitor *visit, void *context, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct reading reading = {visit, context, .error = error};

    if (json_load_each(path, take_item, &reading, error) == 0) {
        if (reading.has_failed)
            error_add_context(error, "%s", path);
        else if (!reading.reports)
            error_set(error, "%s holds no reports", path);
        else
            return 0;
    }

    const char *contents = error->code ? NULL : guess_contents(&scratch, path);
    if (!contents)
        return -1;
    return fail(error, "%s holds %s, and not reports; \"run\", \"stat\" and \"export\" write those with --format json",
                path, contents);
}

int report_load(struct arena *arena, int dir, const char *path, struct report *report, struct error *error)
{
    const struct json *root;

    if (json_load(arena, dir, path, &root, error) < 0)
        return -1;
    return report_from_json(arena, root, report, error) < 0 ? fail_within(error, "%s", path) : 0;
}
