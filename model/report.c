#include "model/report.h"

const struct json_field container_fields[] = {
    FIELD(container, "id", id, ALWAYS),
    FIELD(container, "name", name, ALWAYS),
    FIELD(container, "image", image, ALWAYS),
    FIELD(container, "image_id", image_id, IF_SET),
    FIELD(container, "image_digest", image_digest, IF_SET),
    {0},
};

const struct json_field pod_fields[] = {
    FIELD(container, "namespace", pod.namespace, ALWAYS),
    FIELD(container, "name", pod.name, ALWAYS),
    FIELD(container, "uid", pod.uid, ALWAYS),
    FIELD(container, "workload", pod.workload, IF_SET),
    FIELD(container, "revision", pod.revision, IF_SET),
    FIELD(container, "podman_name", pod.podman_name, IF_SET),
    {0},
};

const struct json_field run_fields[] = {
    FIELD(report, "id", run_id, ALWAYS),
    FIELD(report, "reason", reason, ALWAYS),
    FIELD(report, "backend", backend, ALWAYS),
    FIELD(report, "profile", profile, ALWAYS),
    FIELD(report, "cgroup", cgroup, ALWAYS),
    FIELD(report, "duration_ns", duration_ns, ALWAYS),
    FIELD(report, "delay_ns", delay_ns, IF_SET),
    FIELD(report, "never_started", never_started, IF_SET),
    FIELD(report, "notes", notes, ALWAYS),
    FIELD(report, "process_key", process_key, IF_SET),
    FIELD(report, "boot_id", boot.id, IF_SET),
    FIELD(report, "started_after_boot_ns", boot.started_ns, IF_SET),
    FIELD(report, "series", series, IF_SET),
    FIELD(report, "title", title, IF_SET),
    FIELD(report, "side", side, IF_SET),
    FIELD(report, "options", options, IF_SET),
    FIELD(report, "interrupted", was_interrupted, IF_SET),
    FIELD(report, "looks", interim_tests, IF_SET),
    FIELD(report, "only_cpu", only_cpu, IF_SET),
    FIELD(report, "exit_status", exit_status, IF_SET),
    FIELD(report, "host_cpus", host.cpus, IF_SET),
    FIELD(report, "window", is_window, IF_SET),
    FIELD(report, "runs", runs, IF_SET),
    FIELD(report, "summed_duration_ns", sum.duration_ns, IF_SET),
    {0},
};

const struct json_field host_fields[] = {
    FIELD(report, "name", host.name, ALWAYS),
    FIELD(report, "kernel", host.kernel, ALWAYS),
    FIELD(report, "cpu", host.cpu, ALWAYS),
    {0},
};

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"complete", "running", "partial", "skipped"};

    return names[outcome];
}

const char *label_value(label_list labels, const char *key)
{
    each (label, labels)
        if (same(label->key, key))
            return label->value;
    return NULL;
}

static struct number unmeasured(const struct number_type *type, const char *reason)
{
    return (struct number){type->name,
                           type->unit,
                           reason,
                           STATUS_INVALID,
                           .group = -1,
                           .scale = 1,
                           .kind = type->kind,
                           .description = type->description};
}

static void add_usual_resources(struct arena *arena, number_list *resources, const char *reason)
{
    if (resources->count)
        return;
    *resources = (number_list){NEW(arena, struct number, RESOURCE_COUNT), RESOURCE_COUNT};
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        resources->items[i] = unmeasured(&resource_types[i], reason);
}

void report_add_resources(struct arena *arena, struct report *report, const char *reason)
{
    add_usual_resources(arena, &report->resources, reason);
}

struct number *resources_ensure(struct arena *arena, number_list *resources, const struct number_type *type,
                                const char *reason)
{
    add_usual_resources(arena, resources, reason);

    struct number *found = numbers_find(*resources, type->name);
    if (found)
        return found;
    found = NEW(arena, struct number, resources->count + 1);
    resources->items = memcpy(found, resources->items, resources->count * sizeof *found);
    found[resources->count] = unmeasured(type, reason);
    return &found[resources->count++];
}

const struct number *report_resource(const struct report *report, size_t resource)
{
    static const struct number absent = {"", "", "it is not in the report", STATUS_INVALID, .scale = 1};

    return resource < report->resources.count ? &report->resources.items[resource] : &absent;
}

uint64_t resource_value(const struct report *report, enum resource resource)
{
    const struct number *number = report_resource(report, resource);

    return status_has_value(number->status) ? number->count.value : 0;
}

uint64_t resource_cpu_ns(const struct report *report)
{
    return resource_value(report, RESOURCE_CPU_USER) + resource_value(report, RESOURCE_CPU_SYSTEM);
}

struct cpus_now report_cpus_now(const struct report *report)
{
    const struct number *clock = report_find_count(report, "task-clock");

    if (report->now.is_known || report_is_sum(report))
        return report->now;
    if (report->outcome != OUTCOME_RUNNING || report->is_window || !report->duration_ns ||
        (!clock && !resource_cpu_ns(report)))
        return (struct cpus_now){0};
    return (struct cpus_now){true, true,
                             (double)(resource_cpu_ns(report) ?: clock->count.value) / (double)report->duration_ns};
}

static int compare_positions(const void *left, const void *right, void *events)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return strcmp(((const struct number *)events)[a].name, ((const struct number *)events)[b].name) ?: ORDER(a, b);
}

void report_index_events(struct arena *arena, struct report *report)
{
    enum { FEWEST_TO_INDEX = 64 };
    size_t count = report->events.count < FEWEST_TO_INDEX ? 0 : report->events.count;

    report->events_by_name.count = count;
    report->events_by_name.items = NEW(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        report->events_by_name.items[i] = i;
    qsort_r(report->events_by_name.items, count, sizeof(uint32_t), compare_positions, report->events.items);
}

const struct number *report_find_event(const struct report *report, const char *name)
{
    const uint32_t *positions = report->events_by_name.items;
    size_t indexed = report->events_by_name.count, low = 0;

    if (!name || !indexed || indexed > report->events.count)
        return numbers_find(report->events, name);
    for (size_t high = indexed; low < high;) {
        size_t middle = (low + high) / 2;

        if (strcmp(report->events.items[positions[middle]].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < indexed && same(report->events.items[positions[low]].name, name))
        return &report->events.items[positions[low]];
    return numbers_find((number_list){report->events.items + indexed, report->events.count - indexed}, name);
}

const struct number *report_find_number(const struct report *report, const char *name)
{
    return report_find_event(report, name) ?: numbers_find(report->resources, name);
}

const struct number *report_find_count(const struct report *report, const char *name)
{
    each (event, report->events)
        if (number_is_named(event, name) && event->status <= STATUS_SCALED)
            return event;
    return NULL;
}

const char *metric_label(struct arena *arena, const struct report_metric *metric)
{
    return metric->pmu ? arena_printf(arena, "%s/%s/", metric->pmu, metric->name) : metric->name;
}

const struct report_metric *report_find_metric(const struct report *report, const char *label)
{
    SCOPED_ARENA(scratch);

    each (metric, report->metrics)
        if (same(metric_label(&scratch, metric), label))
            return metric;
    return NULL;
}

int compare_starts(const void *a, const void *b)
{
    return ORDER(((const struct report *)a)->started, ((const struct report *)b)->started);
}

table_list report_stack_tables(const struct report *report)
{
    return report->stack_rounds.count ? report->stack_rounds.tables : report->tables;
}

const char *report_title(struct arena *arena, const struct report *report)
{
    return container_title(arena, &report->container);
}
