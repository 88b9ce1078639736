/*
 * fill-store DIR COUNT [EVENTS]: a store with that many reports, one a second up to an hour ago, named "filler-N". With
 * EVENTS, each is of a pod of its own, and has its resources, that many events, their rates and their timelines.
 */
#include "analysis/evaluate.h"
#include "base/clock.h"
#include "base/file.h"
#include "store/codec.h"
#include "store/store.h"

#include <stdio.h>

enum { MOST_RATES = 6 };

static void enlarge(struct arena *arena, struct report *report, uint64_t events)
{
    report->container.id = arena_printf(arena, "%s%048d", report->container.id, 0);
    report->container.image = "localhost/team/some-service:2026.12.27-0123abc";
    report->container.pod.namespace = "some-namespace";
    report->container.pod.name = arena_printf(arena, "some-service-7d6fcc9cc-%s", report->run_id);
    report->container.pod.workload = "deployment/some-service";
    report_add_resources(arena, report, NULL);
    each (resource, report->resources)
        resource->status = STATUS_COUNTED;
    while (report->events.count < events) {
        struct number event = report->events.items[0];

        event.name = arena_printf(arena, "some_vendors.event_%zu", report->events.count);
        *PUSH(arena, &report->events) = event;
    }
    report->duration_ns = SECOND;
    report->timeline = (struct timeline){TIMELINE_FIRST_STEP_NS, 2};
    each (event, report->events) {
        event->points = NEW(arena, double, TIMELINE_POINTS);
        timeline_add(event->points, 0, 0, SECOND, (double)event->count.value);
    }
    for (size_t i = 0; i < MIN(events, MOST_RATES); i++)
        *PUSH(arena, &report->metrics) =
            (struct report_metric){arena_printf(arena, "some_rate_%zu", i), .unit = "/s", .scale = 1,
                                   .program = arena_printf(arena, "e%zu t /", i)};
    report_evaluate(report);
}

int main(int count, char **arguments)
{
    uint64_t total = 0, events = 0, last = clock_ns(CLOCK_REALTIME) - HOUR;
    struct error error = {.message = "usage: fill-store DIR COUNT [EVENTS]"};
    bool has_events = count == 4 && parse_u64(arguments[3], &events);
    int dir =
        (count == 3 || has_events) && parse_u64(arguments[2], &total) ? store_open(arguments[1], 0600, &error) : -1;

    for (uint64_t i = 1; dir >= 0 && i <= total; i++) {
        SCOPED_ARENA(arena);
        const char *name = arena_printf(&arena, "filler-%llu", (unsigned long long)i);
        const char *id = arena_printf(&arena, "%016llx", (unsigned long long)hash_string(name));
        struct report report = {
            .container = {id, name}, .run_id = id, .started = last - (total - i) * SECOND, .ended = last};
        struct text json = {.arena = &arena};

        *PUSH(&arena, &report.events) =
            (struct number){"page-faults", "", .group = -1, .scale = 1, .count = {i, i, 1, 1}};
        if (has_events)
            enlarge(&arena, &report, events);
        report_put(&(struct json_writer){.out = &json}, &report);
        if (file_replace(dir, store_name(&arena, &report), &json, (struct file_options){0600, false}, &error) < 0)
            dir = -1;
    }
    return dir < 0 && fprintf(stderr, "%s\n", error.message);
}
