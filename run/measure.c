#include "run/measure.h"

#include "metrics/program.h"

#include <math.h>
#include <sys/utsname.h>

static struct report_event describe_event(struct arena *arena, const struct event *event, struct opening opening)
{
    struct report_event described = {
        .name = event->name, .unit = event->unit ?: "", .group = event->group, .scale = event->scale};

    described.status = opening_status(arena, event, opening, &described.reason);
    if (described.status != STATUS_COUNTED)
        return described;
    if (opening.flags & OPENING_USER_ONLY)
        described.name = syntax_add_modifier(arena, event->name, !event->renamed && strchr(event->name, ':'), 'u');
    if (opening.flags & OPENING_LEFT_GROUP)
        described.group = -1;
    each (encoding, event->encodings)
        if (event->encodings.count > 1)
            PUSH(arena, &described.shares)->pmu = encoding->pmu;
    return described;
}

static bool any_left_group(struct arena *arena, const char *program, const struct opening *openings)
{
    indexes inputs = program_inputs(arena, program);

    each (input, inputs)
        if (openings[*input].flags & OPENING_LEFT_GROUP)
            return true;
    return false;
}

source_list measure_describe(struct arena *arena, const struct plan *plan, const struct opening *openings,
                             struct report *report)
{
    source_list sources = {0};

    report->profile = plan->profile;
    report->events.count = report->metrics.count = 0;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i];
        struct report_event described = describe_event(arena, event, openings[i]);
        bool counts = described.status == STATUS_COUNTED;

        *PUSH(arena, &sources) = !counts              ? SOURCE_NONE
                                 : event->is_duration ? SOURCE_DURATION
                                                      : (int)event->encodings.count;
        if (counts) {
            described.status = STATUS_INVALID;
            described.reason = "the run ended before a reading was saved";
        }
        *PUSH(arena, &report->events) = described;
    }
    each (metric, plan->metrics)
        *PUSH(arena, &report->metrics) = (struct report_metric){
            .name = metric->name,
            .pmu = metric->pmu,
            .unit = metric->unit,
            .reason = metric->reason,
            .status = metric->status,
            .value = NAN,
            .scale = metric->scale,
            .program = metric->program,
            .threshold = metric->threshold,
            .split = metric->split || any_left_group(arena, metric->program, openings),
        };
    report_evaluate(report);
    return sources;
}

size_t measure_tally_count(source_list sources)
{
    size_t count = 0;

    each (source, sources)
        count += (size_t)MAX(*source, 0);
    return count;
}

const char *measure_first_refusal(const struct report *report, source_list sources)
{
    for (size_t i = 0; i < sources.count; i++)
        if (sources.items[i] == SOURCE_NONE)
            return report->events.items[i].reason;
    each (metric, report->metrics)
        if (!metric->program)
            return metric->reason;
    return "it needs no event";
}

static void set_status(struct report_event *event, enum status status, const char *reason)
{
    event->status = status;
    event->reason = reason;
}

static void apply_tallies(struct report_event *event, const struct tally *tallies, size_t count, const char *gap)
{
    bool failed = false, evicted = false, unseen = false, unscaled = false;
    struct count sum = {0};

    for (size_t i = 0; i < count; i++) {
        count_add(&sum, &tallies[i].count);
        failed |= tallies[i].failed;
        evicted |= tallies[i].evicted;
        unseen |= tallies[i].unseen_ns && !tallies[i].unscaled;
        unscaled |= tallies[i].unscaled;
        if (i < event->shares.count)
            event->shares.items[i].count = tallies[i].count;
    }
    if (unscaled)
        sum.enabled_ns /= count; /* a task's event is enabled on all its PMUs at once */
    event->count = sum;

    if (!sum.running_ns && (sum.enabled_ns || evicted))
        set_status(event, STATUS_STARVED,
                   "it never got a counter: its group does not fit beside the NMI watchdog and pinned events, or the "
                   "run was too short for its turn");
    else if (!sum.running_ns && (failed || gap))
        set_status(event, STATUS_STARVED, gap ?: "no CPU that the container ran on could be read");
    else if (failed)
        set_status(event, STATUS_INCOMPLETE,
                   "a CPU's counter could not be read, stopped when that CPU went offline, or missed a switch");
    else if (evicted)
        set_status(event, STATUS_INCOMPLETE, "it is pinned, and lost its counter on a CPU");
    else if (gap)
        set_status(event, STATUS_INCOMPLETE, gap);
    else if (unseen)
        set_status(event, STATUS_INCOMPLETE, "it never got a counter on one kind of core");
    else if (unscaled && count_coverage(&sum) < 0.99)
        set_status(event, STATUS_INCOMPLETE,
                   "it was counted for part of the time, and cannot be scaled across kinds of core");
    else if (!unscaled && (sum.value != sum.raw || was_multiplexed(&sum)))
        set_status(event, STATUS_SCALED,
                   "an estimate: it shared a counter, and is scaled up from the time that it had one");
    else
        set_status(event, STATUS_COUNTED, NULL);
}

void measure_apply(struct arena *arena, struct report *report, source_list sources, tally_list tallies,
                   uint64_t duration_ns, const char *gap)
{
    const struct tally *next = tallies.items;

    duration_ns = MAX(duration_ns, report->duration_ns);
    for (size_t i = 0; i < sources.count; i++) {
        struct report_event *event = &report->events.items[i];
        uint64_t before = event->count.value;
        int source = sources.items[i];

        if (source == SOURCE_DURATION) {
            event->count = (struct count){duration_ns, duration_ns, duration_ns, duration_ns};
            set_status(event, STATUS_COUNTED, NULL);
        } else if (source != SOURCE_NONE) {
            apply_tallies(event, next, (size_t)source, gap);
            next += source;
            event->series = event->series ?: NEW(arena, double, TIMELINE_POINTS);
            series_add(event->series, report->timeline.step_ns, report->duration_ns, duration_ns,
                       (double)(event->count.value - MIN(before, event->count.value)));
        }
    }
    report->timeline = (struct timeline){timeline_step(duration_ns), report->timeline.readings + 1};
    report->duration_ns = duration_ns;
    report->ended = report->started + duration_ns;
    report_evaluate(report);
}

void measure_host(struct arena *arena, struct report *report)
{
    struct utsname system;

    if (!report->host.name && uname(&system) == 0) {
        report->host.name = arena_strdup(arena, system.nodename);
        report->host.kernel = arena_strdup(arena, system.release);
        report->host.cpu = machine_cpu_name(&(struct machine){.arena = arena});
    }
}
