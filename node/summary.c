#include "node/summary.h"

#include "base/clock.h"

#include <math.h>

enum { DIGITS = 3, MOST_METRICS = 32, LONGEST_NAME = 63, LONGEST_POD_NAME = 127 };

static int worst_first(const void *left, const void *right)
{
    const struct top_container *const *a = left, *const *b = right;

    return ORDER((*b)->lost_seconds, (*a)->lost_seconds) ?: ORDER((*b)->cpu_seconds, (*a)->cpu_seconds);
}

static void put_top(struct json_writer *writer, const struct top_container *entry, uint64_t length_ns)
{
    SCOPED_ARENA(scratch);

    put_object(writer, NULL);
    if (*entry->namespace)
        put_string(writer, "namespace", arena_strndup(&scratch, entry->namespace, LONGEST_NAME));
    if (*entry->pod)
        put_string(writer, "pod", arena_strndup(&scratch, entry->pod, LONGEST_POD_NAME));
    put_string(writer, "container", arena_strndup(&scratch, entry->name, LONGEST_NAME));
    if (entry->now)
        put_string(writer, "now", entry->now);
    if (entry->lost_seconds > 0)
        put_double(writer, "time_lost", fmin(entry->lost_seconds * SECOND / (double)length_ns, 1), DIGITS);
    put_double(writer, "cpus", entry->cpu_seconds * SECOND / (double)length_ns, DIGITS);
    if (entry->cycles > 0)
        put_double(writer, "ipc", entry->instructions / entry->cycles, DIGITS);
    if (entry->throttled_seconds > 0)
        put_double(writer, "cpu_throttled", entry->throttled_seconds * SECOND / (double)length_ns, DIGITS);
    if (entry->memory_peak > 0)
        put_double(writer, "memory_peak", entry->memory_peak, DIGITS);
    if (entry->is_estimate)
        put_bool(writer, "estimate", true);
    end_object(writer);
}

/*
 * Writes the resources as rates, so that they do not change with the window's length; times are in seconds a second.
 * Peaks, OOM kills and refused forks are written as they are.
 */
static void put_resources(struct arena *arena, struct json_writer *writer, const struct report *total, bool is_inexact,
                          strings *estimates)
{
    put_object(writer, "resources");
    each (resource, total->resources) {
        bool is_rate = resource->kind == KIND_COUNTER && !resource_is_kill_or_refusal(resource_find(resource->name));
        double value = number_value(resource) / (same(resource->unit, "ns") ? SECOND : 1);

        if (!status_has_value(resource->status))
            continue;
        put_double(writer, resource->name, is_rate ? value * SECOND / (double)total->duration_ns : value, DIGITS);
        if (resource->status != STATUS_COUNTED || is_inexact)
            *PUSH(arena, estimates) = resource->name;
    }
    end_object(writer);
}

const char *window_summary(struct arena *arena, struct window *window, uint64_t end_ns, size_t top, size_t room)
{
    /* Rounded, so that the same runs give the same text, which the API server then does not store again. */
    uint64_t elapsed = excess(end_ns, window->start_ns), grain = elapsed < MINUTE ? 10 * MILLISECOND : SECOND;
    uint64_t length_ns = MAX(elapsed / grain, 1) * grain;
    struct report total = sum_result(window->sum, length_ns);
    size_t metrics = MOST_METRICS;

    SORT(window->containers, worst_first);
    for (top = MIN(top, window->containers.count);; top ? top-- : metrics--) {
        struct text json = {.arena = arena};
        struct json_writer writer = {.out = &json};
        strings estimates = {0};
        size_t written = 0;

        put_object(&writer, NULL);
        put_object(&writer, "now");
        for (enum cause cause = 0; cause <= CAUSE_IO; cause++)
            if (window->now[cause])
                put_u64(&writer, cause_name(cause), window->now[cause]);
        end_object(&writer);
        put_double(&writer, "window_seconds", (double)length_ns / SECOND, 10);
        put_u64(&writer, "counted", window->counted);
        put_u64(&writer, "skipped", window->skipped);
        put_object(&writer, "findings");
        for (enum cause cause = 0; cause <= CAUSE_IO; cause++)
            put_u64(&writer, cause_name(cause), window->findings[cause]);
        end_object(&writer);
        put_object(&writer, "metrics");
        each (metric, total.metrics) {
            if (!status_has_value(metric->status) || written++ >= metrics)
                continue;
            put_double(&writer, metric_label(arena, metric), metric->value, DIGITS);
            if (metric->status != STATUS_COUNTED || window->is_inexact)
                *PUSH(arena, &estimates) = metric_label(arena, metric);
        }
        end_object(&writer);
        if (metrics == MOST_METRICS)
            put_resources(arena, &writer, &total, window->is_inexact, &estimates);
        put_strings(&writer, "estimates", estimates);
        put_array(&writer, "top");
        for (size_t i = 0; i < top; i++)
            put_top(&writer, window->containers.items[i], length_ns);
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
