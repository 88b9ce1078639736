#include "node/window.h"

#include "base/clock.h"
#include "report/interval.h"
#include "report/repeats.h"

#include <math.h>
#include <stdio.h>

enum { DIGITS = 3, MOST_METRICS = 32 };

void window_free(struct window *window)
{
    run_set_free(&window->added);
    arena_free(&window->arena);
}

void window_begin(struct window *window, uint64_t start, struct arena *arena, report_list live)
{
    window_free(window);
    *window = (struct window){.start = start, .baselines = live};
    arena_adopt(&window->arena, arena);
    window->sum = sum_new(&window->arena);
}

static double value_of(struct report *report, const char *name)
{
    struct sample sample = sample_of((report_list){report, 1}, name);

    return sample.status <= STATUS_SCALED ? sample.mean : NAN;
}

static void rank(struct window *window, struct report *interval)
{
    SCOPED_ARENA(scratch);
    struct top_container entry = {.cpu_seconds = value_of(interval, "task-clock") / SECOND,
                                  .ipc = value_of(interval, "ipc"),
                                  .throttled_seconds = value_of(interval, "cpu_throttled") / SECOND,
                                  .memory_peak = value_of(interval, "memory_peak")};
    size_t place = window->top_count;

    /* Whatever an event counts, it is enabled for just the container's CPU time. */
    each (event, interval->events)
        if (isnan(entry.cpu_seconds) && event->status == STATUS_COUNTED && event->count.enabled_ns &&
            !same(event->name, "duration_time"))
            entry.cpu_seconds = (double)event->count.enabled_ns / SECOND;
    if (!(entry.cpu_seconds > 0))
        return;
    snprintf(entry.namespace, sizeof entry.namespace, "%s", interval->container.pod.namespace ?: "");
    snprintf(entry.pod, sizeof entry.pod, "%s", interval->container.pod.name ?: "");
    snprintf(entry.name, sizeof entry.name, "%s", report_title(&scratch, interval));
    for (; place && window->top[place - 1].cpu_seconds < entry.cpu_seconds; place--)
        window->top[place] = window->top[place - 1];
    window->top[place] = entry;
    window->top_count = MIN(window->top_count + 1, MOST_TOP_CONTAINERS);
}

void window_add(struct window *window, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const struct report *baseline = NULL;

    struct run_seen seen = run_set_add(&window->added, report);
    window->lacks_some |= seen.tells_more;
    if (!seen.is_new)
        return;
    if (report->outcome == OUTCOME_SKIPPED) {
        window->skipped++;
        return;
    }
    each (earlier, window->baselines)
        baseline = same(earlier->run_id, report->run_id) ? earlier : baseline;

    struct report interval =
        baseline ? report_since(&scratch, report, baseline) : report_since_time(&scratch, report, window->start);
    window->counted++;
    sum_add(window->sum, &interval);
    rank(window, &interval);
}

static void put_top(struct json_writer *writer, const struct top_container *entry, uint64_t length_ns)
{
    put_object(writer, NULL);
    if (*entry->namespace)
        put_string(writer, "namespace", entry->namespace);
    if (*entry->pod)
        put_string(writer, "pod", entry->pod);
    put_string(writer, "container", entry->name);
    put_double(writer, "cpus", entry->cpu_seconds * SECOND / (double)length_ns, DIGITS);
    if (!isnan(entry->ipc))
        put_double(writer, "ipc", entry->ipc, DIGITS);
    if (entry->throttled_seconds > 0)
        put_double(writer, "cpu_throttled", entry->throttled_seconds * SECOND / (double)length_ns, DIGITS);
    if (entry->memory_peak > 0)
        put_double(writer, "memory_peak", entry->memory_peak, DIGITS);
    end_object(writer);
}

/* As rates, so that they do not change with the window's length: times in seconds a second. Peaks and kills stay. */
static void put_resources(struct arena *arena, struct json_writer *writer, const struct report *total, bool lacks_some,
                          strings *estimates)
{
    put_object(writer, "resources");
    each (resource, total->resources) {
        bool is_rate = resource->kind == KIND_COUNTER && resource != report_resource(total, RESOURCE_OOM_KILLS);
        double value = event_value(resource) / (same(resource->unit, "ns") ? SECOND : 1);

        if (!status_has_value(resource->status))
            continue;
        put_double(writer, resource->name, is_rate ? value * SECOND / (double)total->duration_ns : value, DIGITS);
        if (resource->status != STATUS_COUNTED || lacks_some)
            *PUSH(arena, estimates) = resource->name;
    }
    end_object(writer);
}

const char *window_summary(struct arena *arena, struct window *window, uint64_t end, size_t top, size_t room)
{
    /* Rounded, so that the same runs give the same text, which the API server then does not store again. */
    uint64_t elapsed = end - MIN(window->start, end), grain = elapsed < MINUTE ? 10 * MILLISECOND : SECOND;
    uint64_t length_ns = MAX(elapsed / grain, 1) * grain;
    struct report total = sum_result(window->sum, length_ns);
    size_t metrics = MOST_METRICS;

    for (top = MIN(top, window->top_count);; top ? top-- : metrics--) {
        struct text json = {.arena = arena};
        struct json_writer writer = {.out = &json};
        strings estimates = {0};
        size_t written = 0;

        put_object(&writer, NULL);
        put_double(&writer, "window_seconds", (double)length_ns / SECOND, 10);
        put_u64(&writer, "counted", window->counted);
        put_u64(&writer, "skipped", window->skipped);
        put_object(&writer, "metrics");
        each (metric, total.metrics) {
            if (!status_has_value(metric->status) || written++ >= metrics)
                continue;
            put_double(&writer, metric_label(arena, metric), metric->value, DIGITS);
            if (metric->status != STATUS_COUNTED || window->lacks_some)
                *PUSH(arena, &estimates) = metric_label(arena, metric);
        }
        end_object(&writer);
        if (metrics == MOST_METRICS)
            put_resources(arena, &writer, &total, window->lacks_some, &estimates);
        put_strings(&writer, "estimates", estimates);
        put_array(&writer, "top");
        for (size_t i = 0; i < top; i++)
            put_top(&writer, &window->top[i], length_ns);
        end_array(&writer);
        end_object(&writer);
        if (json.length <= room || !metrics)
            return json.bytes;
    }
}

static bool values_differ(const struct json *a, const struct json *b)
{
    double x, y;

    for (; a && b; a = a->next, b = b->next) {
        bool is_measure =
            json_double(a, &x) && json_double(b, &y) && !same(a->key, "counted") && !same(a->key, "skipped");

        if (same(a->key, "window_seconds") && same(a->key, b->key))
            continue;
        if (a->type != b->type || !same(a->key, b->key) || values_differ(a->first, b->first) ||
            (is_measure ? fabs(x - y) > fmax(0.1 * fabs(x), 0.01) : !same(a->text, b->text)))
            return true;
    }
    return a || b;
}

bool summaries_differ(const char *a, const char *b)
{
    SCOPED_ARENA(scratch);
    const struct json *left, *right;
    struct error error;

    return json_parse(&scratch, a, strlen(a), &left, &error) < 0 ||
           json_parse(&scratch, b, strlen(b), &right, &error) < 0 || values_differ(left, right);
}
