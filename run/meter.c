#include "run/meter.h"

#include "bpf/history_layout.h"
#include "metrics/program.h"
#include "pmu/resolve.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/utsname.h>

_Static_assert(HISTORY_SAMPLES == TIMELINE_POINTS && HISTORY_FIRST_STEP_NS == TIMELINE_FIRST_STEP_NS,
               "the shared backend samples at the timeline's steps");

static struct number describe_event(struct arena *arena, const struct event *event, struct opening opening)
{
    struct number described = {
        .name = event->name, .unit = event->unit ?: "", .group = event->group, .scale = event->scale};

    described.status = opening_status(arena, event, opening, &described.reason);
    if (described.status != STATUS_COUNTED)
        return described;
    if (opening.flags & OPENING_USER_ONLY)
        described.name = syntax_add_modifier(arena, event->name, !event->written && strchr(event->name, ':'), 'u');
    if (opening.flags & OPENING_LEFT_GROUP)
        described.group = -1;
    for (size_t i = 0; i < event->encodings.count; i++)
        if (event->encodings.count > 1 && opening_has_encoding(opening, i))
            PUSH(arena, &described.pmu_counts)->pmu = event->encodings.items[i].pmu;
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

static void add_note(struct arena *arena, struct report *report, const char *note)
{
    if (note && !strings_contain(report->notes, note))
        *PUSH(arena, &report->notes) = note;
}

static bool is_counted_by_kernel(const struct event *event)
{
    const struct encoding *encoding = event->encodings.items;

    return event->encodings.count && (encoding->type == PERF_TYPE_SOFTWARE || encoding->type == PERF_TYPE_TRACEPOINT);
}

static void note_event(struct arena *arena, const struct event *event, const char *name, struct report *report)
{
    add_note(arena, report, event->remark);
    if (event->filter && !strstr(event->name, event->filter))
        add_note(arena, report, arena_printf(arena, "%s" FILTER_NOTE "%s", event->name, event->filter));
    if (event_is_clock(event) && name_has_one_level(name))
        add_note(arena, report,
                 arena_printf(arena, "%s has both user and kernel time: the kernel's clocks ignore :u and :k", name));
    if (event->modifiers & MODIFIER_GUEST && !(event->modifiers & MODIFIER_HOST) && is_counted_by_kernel(event))
        add_note(arena, report, arena_printf(arena, "%s has the host's work too: only hardware events heed :G", name));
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
        struct opening opening = openings[event->copy_of ? event->copy_of - 1 : i];
        struct number described = describe_event(arena, event, opening);
        struct feed *feed = PUSH(arena, &meter->feeds);

        if (described.status == STATUS_COUNTED) {
            *feed = feed_of(arena, event, opening);
            note_event(arena, event, described.name, report);
            described.status = STATUS_INVALID;
            described.reason = NO_READING_SAVED;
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
}

size_t meter_tally_count(const struct meter *meter)
{
    size_t count = 0;

    each (feed, meter->feeds)
        count += (size_t)MAX(feed->tallies, 0);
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
        if (feed_gives_value(feed))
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

static void tell_of_exec(const struct meter *meter, struct source *source)
{
    const struct source *backend = meter->sources.items;

    if (backend->exec_ns && source->type->after_exec)
        source->type->after_exec(source, backend);
}

void meter_drain(struct meter *meter)
{
    each (source, meter->sources) {
        tell_of_exec(meter, source);
        if (source->type->drain)
            source->type->drain(source);
    }
}

uint64_t meter_drain_due_ns(const struct meter *meter)
{
    uint64_t due_ns = UINT64_MAX;

    each (source, meter->sources)
        due_ns = MIN(due_ns, source->drain_due_ns ?: UINT64_MAX);
    return due_ns;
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

bool meter_await_exit(struct meter *meter, struct report *report, uint64_t deadline, int interrupter)
{
    bool may_follow = false;

    each (source, meter->sources) {
        if (source->type->await_exit) {
            may_follow = source->type->await_exit(source, deadline, interrupter);
            report->exit = source->exit;
        }
    }
    return may_follow;
}

enum read_result meter_read(struct meter *meter, const char **lost_reason)
{
    each (source, meter->sources) {
        tell_of_exec(meter, source);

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

static void set_status(struct number *event, enum status status, const char *reason)
{
    event->status = status;
    event->reason = reason;
}

/* One source counts all of a plan's events. */
static const struct source *find_counting_source(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->tallies.count)
            return source;
    return NULL;
}

/* A reading, as the timeline sees it. The report still has the duration of the one before. */
struct update {
    const struct meter *meter;
    struct report *report;
    uint64_t started_ns, duration_ns;
};

/* Which of a source's numbers add up to one of the report's. */
struct origin {
    const struct source *source;
    size_t first, count;
    double scale; /* from their sum to its value */
};

/* NaN if it is not known. */
static double came_after(const struct source_sample *sample, struct origin origin)
{
    double sum = 0;

    for (size_t i = origin.first; i < origin.first + origin.count; i++)
        sum += sample->later[i] == SAMPLE_UNKNOWN ? NAN : (double)sample->later[i];
    return sum * origin.scale;
}

static bool lies_within(const struct update *update, const struct source_sample *sample)
{
    uint64_t offset_ns = excess(sample->at_ns, update->started_ns);

    return offset_ns > update->report->duration_ns && offset_ns < update->duration_ns;
}

static void extend_timeline(const struct update *update, struct number *number, uint64_t before, struct origin origin)
{
    uint64_t from_ns = update->report->duration_ns, step_ns = update->report->timeline.step_ns;
    double left = (double)excess(number->count.value, before);

    number->points = number->points ?: NEW(update->meter->arena, double, TIMELINE_POINTS);
    each (sample, origin.source->samples) {
        uint64_t to_ns = MAX(excess(sample->at_ns, update->started_ns), from_ns);
        double later = came_after(sample, origin);

        if (!lies_within(update, sample) || isnan(later))
            continue;
        timeline_add(number->points, step_ns, from_ns, to_ns, left - MIN(left, later));
        left = MIN(left, later);
        from_ns = to_ns;
        step_ns = timeline_step(to_ns);
    }
    timeline_add(number->points, step_ns, from_ns, update->duration_ns, left);
}

/* This one, and those that the backend has taken by itself since the last. */
static uint64_t count_readings(const struct update *update)
{
    const struct source *source = find_counting_source(update->meter);
    uint64_t readings = 1;

    for (size_t i = 0; source && i < source->samples.count; i++)
        readings += lies_within(update, &source->samples.items[i]);
    return readings;
}

static void update_events(const struct update *update)
{
    SCOPED_ARENA(scratch);
    const struct meter *meter = update->meter;
    struct report *report = update->report;
    uint64_t duration_ns = update->duration_ns;
    const struct source *source = find_counting_source(meter);
    size_t *first_tallies = NEW(&scratch, size_t, meter->feeds.count), next_tally = 0;

    if (source)
        report->cpu_spread = tally_cpu_spread(source->tallies.items);
    for (size_t i = 0; i < meter->feeds.count; i++) {
        struct number *event = &report->events.items[i];
        uint64_t before = event->count.value;
        const struct feed *feed = &meter->feeds.items[i];

        if (feed->tallies == FEED_DURATION) {
            event->count = (struct count){duration_ns, duration_ns, duration_ns, duration_ns};
            event->setup = report->setup;
            set_status(event, STATUS_COUNTED, NULL);
        } else if (feed_gives_value(feed) && source) {
            size_t original = feed->copy_of ? feed->copy_of - 1 : i;

            first_tallies[i] = next_tally;
            next_tally += (size_t)feed->tallies;
            feed_apply(&meter->feeds.items[original], source, &source->tallies.items[first_tallies[original]], event);
            extend_timeline(update, event, before,
                            (struct origin){source, first_tallies[original],
                                            (size_t)meter->feeds.items[original].tallies,
                                            (double)event->count.value / (double)MAX(event->count.raw, 1)});
        }
    }
}

/* The kernel adds a stall to its total when the stall ends, although the stall began in an earlier step. */
static void spread_stalls(const struct update *update)
{
    struct number *resources = update->report->resources.items;
    const double *user = resources[RESOURCE_CPU_USER].points, *system = resources[RESOURCE_CPU_SYSTEM].points;
    double running[TIMELINE_POINTS];

    for (size_t i = 0; i < TIMELINE_POINTS; i++)
        running[i] = (user ? user[i] : 0) + (system ? system[i] : 0);
    if (resources[RESOURCE_CPU_THROTTLED].points)
        timeline_spread_throttling(resources[RESOURCE_CPU_THROTTLED].points, running, update->duration_ns,
                                   update->report->limits.longest_stall_ns);
    for (enum resource i = RESOURCE_CPU_PRESSURE; i <= RESOURCE_IO_PRESSURE; i++)
        if (resources[i].points)
            timeline_spread_pressure(resources[i].points, update->duration_ns);
}

static void update_resources(const struct update *update, const struct source *source)
{
    for (size_t i = 0; i < update->report->resources.count; i++) {
        struct number *resource = &update->report->resources.items[i];
        const struct measurement *total = &source->totals[i];
        uint64_t before = resource->count.value;

        resource->count.value = total->value;
        resource->setup = total->setup;
        resource->is_upper_bound = total->is_upper_bound;
        set_status(resource, total->status, total->reason);
        if (resource->kind == KIND_COUNTER && resource->count.value)
            extend_timeline(update, resource, before, (struct origin){source, i, 1, 1});
    }
    if (update->report->resources.count)
        spread_stalls(update);
}

void meter_update(const struct meter *meter, struct report *report, uint64_t started_ns, uint64_t duration_ns)
{
    duration_ns = MAX(duration_ns, report->duration_ns);

    const struct update update = {meter, report, started_ns, duration_ns};
    each (source, meter->sources) {
        if (source->exec_ns)
            report->setup = (struct setup_part){true, MIN(excess(source->exec_ns, started_ns), duration_ns), 0};
        if (source->exit.how != EXIT_NOT_KNOWN)
            report->exit = source->exit;
        report->never_started |= source->never_started;
        if (source->limits.are_known)
            report->limits = source->limits;
        if (source->attribution.is_wanted)
            report->attribution = source->attribution;
        if (source->totals)
            update_resources(&update, source);
    }
    update_events(&update);
    report->timeline =
        (struct timeline){timeline_step(duration_ns), report->timeline.readings + count_readings(&update)};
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
