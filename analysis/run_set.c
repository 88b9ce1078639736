#include "analysis/run_set.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "metrics/program.h"

#include <search.h>

/* Two hooks for the same container start at most this far apart. */
#define HOOKS_APART (100 * MILLISECOND)

/* Overlapping spans compare equal. The order is consistent, because no two spans in a tree overlap. */
static int compare_spans(const void *left, const void *right)
{
    const struct run_span *a = left, *b = right;

    if (a->process != b->process)
        return ORDER(a->process, b->process);
    if (a->end < b->start)
        return -1;
    return a->start > b->end;
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

uint64_t run_process_hash(const struct report *report)
{
    uint64_t hash = hash_string(report->container.id);

    if (report->outcome == OUTCOME_SKIPPED)
        return hash_more(hash, report->run_id);
    if (report_is_sum(report))
        return hash_more(hash_more(hash, report->container.name), report->host.name);
    /* Reports of the first release do not name the process. A container has only one at a time. */
    if (!report->process_key)
        return hash_more(hash_more(hash, report->host.name), report->cgroup);
    return hash_more(hash, report->process_key);
}

struct run_span run_span_of(const struct report *report)
{
    uint64_t end = report->started + MIN(report->duration_ns, UINT64_MAX - report->started);
    struct run_span span = {run_process_hash(report),           report->started, end, HASH_SEED, 0,
                            report->outcome == OUTCOME_COMPLETE};

    each (event, report->events)
        span.events = hash_more(span.events, event->name);
    return span;
}

struct run_seen run_set_add(struct run_set *set, const struct report *report)
{
    return run_set_add_span(set, run_span_of(report));
}

struct run_seen run_set_add_span(struct run_set *set, struct run_span span)
{
    const struct run_span *const *found = tfind(&span, &set->tree, compare_spans);

    if (!found) {
        span.number = set->count;
        tsearch(arena_copy(&set->arena, &span, 1, sizeof span), &set->tree, compare_spans);
        return (struct run_seen){set->count++, .is_new = true};
    }

    const struct run_span *first = *found;
    bool is_longer = span.end - span.start > first->end - first->start + HOOKS_APART;
    bool is_more_whole = span.is_complete && !first->is_complete;
    return (struct run_seen){first->number, .tells_more = is_longer || is_more_whole || span.events != first->events};
}

void run_set_free(struct run_set *set)
{
    arena_tree_free(&set->tree);
    arena_free(&set->arena);
}

static bool is_better(const struct report *a, const struct report *b)
{
    if ((a->outcome == OUTCOME_COMPLETE) != (b->outcome == OUTCOME_COMPLETE))
        return a->outcome == OUTCOME_COMPLETE;
    return a->duration_ns > b->duration_ns;
}

/* Adds the event unless the report has one of that name, and returns its index. */
static size_t take_event(struct arena *arena, struct report *report, struct number event, bool is_whole)
{
    const struct number *own = report_find_event(report, event.name);

    if (own)
        return (size_t)(own - report->events.items);
    if (!is_whole && status_has_value(event.status)) {
        event.status = STATUS_INCOMPLETE;
        event.reason = "the hook that counted it saw only a part of the run";
    }
    event.group = -1;
    event.points = NULL;
    *PUSH(arena, &report->events) = event;
    return report->events.count - 1;
}

static struct report merge(struct arena *arena, const struct report *better, const struct report *other)
{
    size_t *positions = NEW(arena, size_t, other->events.count);
    struct report merged = *better;

    merged.events = (__typeof__(merged.events)){0};
    merged.metrics = (__typeof__(merged.metrics)){0};
    each (event, better->events)
        *PUSH(arena, &merged.events) = *event;
    each (metric, better->metrics)
        *PUSH(arena, &merged.metrics) = *metric;
    for (size_t i = 0; i < other->events.count; i++)
        positions[i] = take_event(arena, &merged, other->events.items[i], other->outcome == OUTCOME_COMPLETE);
    each (metric, other->metrics) {
        if (metric_index(merged.metrics, metric) < merged.metrics.count)
            continue;
        struct report_metric *taken = PUSH(arena, &merged.metrics);
        *taken = *metric;
        taken->program = program_renumber(arena, metric->program, positions, other->events.count);
        taken->threshold = program_renumber(arena, metric->threshold, positions, other->events.count);
    }
    if (merged.metrics.count > better->metrics.count)
        report_evaluate(&merged);
    return merged;
}

report_list reports_merge_runs(struct arena *arena, report_list reports)
{
    CLEANUP(run_set_free) struct run_set set = {0};
    report_list runs = {0};

    each (report, reports) {
        struct run_seen seen = run_set_add(&set, report);

        if (seen.number >= runs.count) {
            *PUSH(arena, &runs) = *report;
            continue;
        }
        struct report *known = &runs.items[seen.number];
        *known = is_better(report, known) ? merge(arena, report, known) : merge(arena, known, report);
    }
    return runs;
}
