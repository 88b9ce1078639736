#include "run/meter.h"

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
            PUSH(arena, &described.pmu_counts)->pmu = encoding->pmu;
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

static const struct opening *find_openings(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->openings)
            return source->openings;
    return NULL;
}

static int feed_of(const struct event *event, enum status status)
{
    if (status != STATUS_COUNTED)
        return FEED_NONE;
    return event->is_duration ? FEED_DURATION : (int)event->encodings.count;
}

static void note_filter(struct arena *arena, const struct event *event, struct report *report)
{
    if (!event->filter || strstr(event->name, event->filter))
        return;

    const char *note = arena_printf(arena, "%s counts only where %s", event->name, event->filter);
    if (!strings_contain(report->notes, note))
        *PUSH(arena, &report->notes) = note;
}

void meter_describe(struct meter *meter, const struct plan *plan, struct report *report)
{
    const struct opening *openings = find_openings(meter);
    struct arena *arena = meter->arena;

    report->profile = plan->profile;
    report->events.count = report->metrics.count = meter->feeds.count = 0;
    if (!openings)
        return;
    report_add_resources(arena, report, NO_READING_SAVED);
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i];
        struct report_event described = describe_event(arena, event, openings[i]);

        *PUSH(arena, &meter->feeds) = feed_of(event, described.status);
        if (described.status == STATUS_COUNTED) {
            described.status = STATUS_INVALID;
            described.reason = NO_READING_SAVED;
        }
        *PUSH(arena, &report->events) = described;
        note_filter(arena, event, report);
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
}

size_t meter_tally_count(const struct meter *meter)
{
    size_t count = 0;

    each (feed, meter->feeds)
        count += (size_t)MAX(*feed, 0);
    return count;
}

static bool needs_only_resources(const struct report_metric *metric)
{
    SCOPED_ARENA(scratch);

    return program_resources(&scratch, metric->program).count && !program_inputs(&scratch, metric->program).count;
}

const char *meter_refusal(const struct meter *meter, const struct report *report)
{
    each (feed, meter->feeds)
        if (*feed != FEED_NONE)
            return NULL;
    each (metric, report->metrics)
        if (needs_only_resources(metric))
            return NULL;
    if (report->events.count)
        return report->events.items[0].reason;
    each (metric, report->metrics)
        if (!metric->program)
            return metric->reason;
    return "its metrics read no event or resource";
}

bool meter_needs_keeper(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->needs_keeper)
            return true;
    return false;
}

bool meter_covers_cgroup(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->covers_cgroup)
            return true;
    return false;
}

void meter_drain(struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->drain)
            source->type->drain(source);
}

void meter_watch(struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->watch)
            source->type->watch(source);
}

bool meter_is_empty(struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->is_empty && !source->type->is_empty(source))
            return false;
    return true;
}

void meter_detach(struct meter *meter)
{
    /* A source that was restored without its keeper has no state, and nothing left to free. */
    each (source, meter->sources)
        if (source->state)
            source->type->detach(source);
}

void meter_leave_maps(struct meter *meter)
{
    each (source, meter->sources)
        if (source->uses_bpf)
            source->type->detach(source);
}

void meter_await_exit(struct meter *meter, struct report *report, uint64_t deadline, int interrupter)
{
    each (source, meter->sources) {
        if (source->type->await_exit) {
            source->type->await_exit(source, deadline, interrupter);
            report->exit = source->exit;
        }
    }
}

enum read_result meter_read(struct meter *meter, const char **lost_reason)
{
    each (source, meter->sources) {
        enum read_result result = source->type->read ? source->type->read(source) : READ_OK;

        if (result == READ_LOST && lost_reason)
            *lost_reason = source->type->lost_reason;
        if (result != READ_OK)
            return result;
    }
    return READ_OK;
}

void meter_reset(struct meter *meter)
{
    each (source, meter->sources) {
        each (tally, source->tallies) {
            tally->count = (struct count){0};
            tally->unseen_ns = 0;
            tally->spread.ns = tally->spread.weighted_ns = 0;
        }
        if (source->type->reset)
            source->type->reset(source);
    }
}

uint64_t meter_last_active_ns(const struct meter *meter)
{
    uint64_t latest = 0;

    each (source, meter->sources)
        latest = MAX(latest, source->last_active_ns);
    return latest;
}

bool meter_has_estimates(const struct meter *meter)
{
    each (source, meter->sources)
        each (tally, source->tallies)
            if (tally->count.running_ns < tally->count.enabled_ns)
                return true;
    return false;
}

static void set_status(struct report_event *event, enum status status, const char *reason)
{
    event->status = status;
    event->reason = reason;
}

/* What an event's tallies say together. */
struct summary {
    struct count count;
    bool failed, evicted, overflowed;
    bool starved_on_a_pmu;
    bool unscaled;
    const char *gap, *doubt;
    struct setup_part setup;
};

static struct summary summarize(const struct tally *tallies, size_t count, const char *gap)
{
    struct summary summary = {.gap = gap, .setup.is_known = true};

    for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
        count_add(&summary.count, &tally->count);
        summary.failed |= tally->failed;
        summary.evicted |= tally->evicted;
        summary.starved_on_a_pmu |= tally->unseen_ns && !tally->unscaled;
        summary.unscaled |= tally->unscaled;
        summary.gap = summary.gap ?: tally->gap;
        summary.doubt = summary.doubt ?: tally->doubt;
        summary.setup.is_known &= tally->setup.is_known;
        summary.setup.value += tally->setup.value;
        summary.setup.error += tally->setup.error;
    }
    summary.setup.value = MIN(summary.setup.value, summary.count.value);
    summary.overflowed = count_has_overflowed(&summary.count);
    if (summary.unscaled)
        summary.count.enabled_ns /= count; /* a task's event is enabled on all its PMUs at once */
    return summary;
}

/* NULL unless the event was never counted although the container ran, or may have. */
static const char *why_starved(const struct summary *summary)
{
    if (summary->count.running_ns)
        return NULL;
    if (summary->count.enabled_ns || summary->evicted)
        return "it never got a counter: its group does not fit beside the NMI watchdog and pinned events, or the run "
               "was too short for its turn";
    if (summary->gap)
        return summary->gap;
    return summary->failed ? "no CPU that the container ran on could be read" : NULL;
}

static const char *why_incomplete(const struct summary *summary)
{
    if (summary->failed)
        return "a CPU's counter could not be read, stopped when that CPU went offline, or missed a switch or a move";
    if (summary->evicted)
        return "it is pinned, and lost its counter on a CPU";
    if (summary->gap)
        return summary->gap;
    if (summary->overflowed)
        return COUNT_OVERFLOW_REASON;
    if (summary->starved_on_a_pmu)
        return "it never got a counter on one kind of core";
    if (summary->unscaled && count_coverage(&summary->count) < 0.99)
        return "it was counted for part of the time, and cannot be scaled across kinds of core";
    return NULL;
}

static bool is_estimate(const struct summary *summary)
{
    if (summary->unscaled)
        return false;
    return summary->count.value != summary->count.raw || was_multiplexed(&summary->count);
}

static void apply_tallies(struct report_event *event, const struct tally *tallies, size_t count,
                          const struct source *source)
{
    struct summary summary = summarize(tallies, count, source->gap);

    event->count = summary.count;
    event->setup = summary.setup;
    for (size_t i = 0; i < MIN(count, event->pmu_counts.count); i++)
        event->pmu_counts.items[i].count = tallies[i].count;
    if (why_starved(&summary))
        set_status(event, STATUS_STARVED, why_starved(&summary));
    else if (why_incomplete(&summary))
        set_status(event, STATUS_INCOMPLETE, why_incomplete(&summary));
    else if (is_estimate(&summary))
        set_status(event, STATUS_SCALED,
                   source->estimate_reason
                       ?: "an estimate: it shared a counter, and is scaled up from the time that it had one");
    else if (summary.doubt)
        set_status(event, STATUS_SCALED, summary.doubt);
    else
        set_status(event, STATUS_COUNTED, NULL);
}

/* One source counts all of a plan's events. */
static const struct source *find_counting_source(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->tallies.count)
            return source;
    return NULL;
}

/* Before the report has its new duration. */
static void extend_timeline(const struct meter *meter, const struct report *report, struct report_event *number,
                            uint64_t before, uint64_t duration_ns)
{
    number->points = number->points ?: NEW(meter->arena, double, TIMELINE_POINTS);
    timeline_add(number->points, report->timeline.step_ns, report->duration_ns, duration_ns,
                 (double)excess(number->count.value, before));
}

static void update_events(const struct meter *meter, struct report *report, uint64_t duration_ns)
{
    const struct source *source = find_counting_source(meter);
    size_t next_tally = 0;

    if (source)
        report->cpu_spread = tally_cpu_spread(source->tallies.items);
    for (size_t i = 0; i < meter->feeds.count; i++) {
        struct report_event *event = &report->events.items[i];
        uint64_t before = event->count.value;
        int feed = meter->feeds.items[i];

        if (feed == FEED_DURATION) {
            event->count = (struct count){duration_ns, duration_ns, duration_ns, duration_ns};
            event->setup = report->setup;
            set_status(event, STATUS_COUNTED, NULL);
        } else if (feed != FEED_NONE && source) {
            apply_tallies(event, &source->tallies.items[next_tally], (size_t)feed, source);
            next_tally += (size_t)feed;
            extend_timeline(meter, report, event, before, duration_ns);
        }
    }
}

static void update_resources(const struct meter *meter, const struct total *totals, struct report *report,
                             uint64_t duration_ns)
{
    for (size_t i = 0; i < report->resources.count; i++) {
        struct report_event *resource = &report->resources.items[i];
        uint64_t before = resource->count.value;

        resource->count.value = totals[i].value;
        set_status(resource, totals[i].status, totals[i].reason);
        if (resource->kind == KIND_COUNTER && resource->count.value)
            extend_timeline(meter, report, resource, before, duration_ns);
    }
}

void meter_update(const struct meter *meter, struct report *report, uint64_t started_ns, uint64_t duration_ns)
{
    duration_ns = MAX(duration_ns, report->duration_ns);
    each (source, meter->sources) {
        if (source->exec_ns)
            report->setup = (struct setup_part){true, MIN(excess(source->exec_ns, started_ns), duration_ns), 0};
        if (source->exit.how != EXIT_NOT_KNOWN)
            report->exit = source->exit;
        if (source->limits.are_known)
            report->limits = source->limits;
        if (source->attribution.is_wanted)
            report->attribution = source->attribution;
        if (source->totals)
            update_resources(meter, source->totals, report, duration_ns);
    }
    update_events(meter, report, duration_ns);
    report->timeline = (struct timeline){timeline_step(duration_ns), report->timeline.readings + 1};
    report->duration_ns = duration_ns;
    report->ended = report->started + duration_ns;
    report_evaluate(report);
}

void meter_describe_host(struct arena *arena, struct report *report)
{
    struct utsname system;

    if (uname(&system) == 0) {
        report->host.name = arena_strdup(arena, system.nodename);
        report->host.kernel = arena_strdup(arena, system.release);
    }
}

void meter_describe_cpu(struct arena *arena, struct report *report)
{
    if (!report->host.cpu)
        report->host.cpu = machine_cpu_name(&(struct machine){.arena = arena});
}
