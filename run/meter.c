#include "run/meter.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "bpf/samples_layout.h"

#include <sys/utsname.h>

_Static_assert(SHARED_SAMPLES == TIMELINE_POINTS && SHARED_FIRST_STEP_NS == TIMELINE_FIRST_STEP_NS,
               "the shared backend samples at the timeline's steps");

struct meter meter_new(struct arena *arena, struct source_cache *cache, const struct source_type *backend)
{
    struct meter meter = {arena, .counts = NEW(arena, struct event_counts, 1), NEW(arena, struct run_view, 1)};

    *PUSH(arena, &meter.sources) =
        (struct source){backend, arena, cache, meter.counts, meter.run, .is_resident = backend->needs_keeper};
    return meter;
}

static struct source new_extra(const struct meter *meter, const struct source_type *type)
{
    const struct source *backend = meter->sources.items;

    return (struct source){type,          meter->arena, backend->cache,
                           meter->counts, meter->run,   .is_resident = backend->is_resident};
}

enum attach_result meter_prepare(struct meter *meter, const struct source_target *target, struct error *error)
{
    return meter_backend(meter)->prepare(meter->sources.items, target, error);
}

static void attach_extras(struct meter *meter, const struct source_target *target)
{
    /* Trying the shared backend has opened its maps, and a keeper must hold no map that it does not use. */
    if (meter_backend(meter)->needs_keeper)
        source_cache_close_instances(meter->sources.items->cache);
    for (const struct source_type *const *type = extra_sources; *type; type++) {
        struct source source = new_extra(meter, *type);
        if (!(*type)->attach || (*type)->attach(&source, target, &(struct error){0}) == ATTACH_OK)
            *PUSH(meter->arena, &meter->sources) = source;
    }
}

static void describe_numbers(struct arena *arena, const struct source_type *type, struct report *report)
{
    for (const struct number_type *number = type->numbers; number && number->name; number++)
        resources_ensure(arena, &report->resources, number, NO_READING_SAVED);
}

enum attach_result meter_attach(struct meter *meter, const struct source_target *target, enum extras extras,
                                struct report *report, struct error *error)
{
    enum attach_result result = meter_backend(meter)->attach(meter->sources.items, target, error);

    if (result == ATTACH_OK ? extras != EXTRAS_NONE : result == ATTACH_UNAVAILABLE && extras == EXTRAS_ANYWAY)
        attach_extras(meter, target);
    report->profile = target->plan->profile;
    report->backend = meter->counts->open_results ? meter_backend(meter)->name : NULL;
    report->events.count = report->metrics.count = 0;
    if (!meter->counts->open_results)
        return result;
    report_add_resources(meter->arena, report, NO_READING_SAVED);
    each (source, meter->sources)
        describe_numbers(meter->arena, source->type, report);
    event_counts_describe(meter->arena, meter->counts, target->plan, report);
    return result;
}

void meter_describe_extras(struct arena *arena, struct report *report)
{
    for (const struct source_type *const *type = extra_sources; *type; type++)
        describe_numbers(arena, *type, report);
}

static bool needs_only_resources(const struct report_metric *metric)
{
    SCOPED_ARENA(scratch);

    return program_resources(&scratch, metric->program).count && !program_inputs(&scratch, metric->program).count;
}

const char *meter_refusal(const struct meter *meter, const struct report *report)
{
    each (input, meter->counts->inputs)
        if (event_input_is_counted(input))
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

/* The backend's members lie in the state itself, and each extra source has an object under its name. */
void meter_save(const struct meter *meter, struct json_writer *writer)
{
    event_counts_save(meter->counts, writer);
    each (source, meter->sources) {
        bool is_extra = source != meter->sources.items;
        if (source->is_resident)
            continue;
        if (is_extra)
            put_object(writer, source->type->name);
        if (source->type->save)
            source->type->save(source, writer);
        if (is_extra)
            end_object(writer);
    }
}

bool meter_restore(struct meter *meter, const struct cgroup *cgroup, const struct json *state)
{
    const struct source_target target = {.cgroup = *cgroup};

    event_counts_restore(meter->arena, meter->counts, state);
    if (meter_backend(meter)->needs_keeper)
        return true;
    if (meter_backend(meter)->restore(meter->sources.items, &target, state) != ATTACH_OK)
        return false;
    for (const struct source_type *const *type = extra_sources; *type; type++) {
        const struct json *saved = json_get(state, (*type)->name);
        struct source source = new_extra(meter, *type);
        if (!saved)
            continue;
        enum attach_result result = (*type)->restore ? (*type)->restore(&source, &target, saved) : ATTACH_OK;
        if (result == ATTACH_FAILED)
            return false;
        if (result == ATTACH_OK)
            *PUSH(meter->arena, &meter->sources) = source;
    }
    return true;
}

void meter_watch(struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->watch)
            source->type->watch(source);
}

void meter_drain(struct meter *meter)
{
    each (source, meter->sources)
        if (source->type->drain)
            source->type->drain(source);
}

void meter_drain_due(struct meter *meter)
{
    uint64_t now_ns = monotonic_ns();

    each (source, meter->sources)
        if (source->drain_due_ns && source->drain_due_ns <= now_ns)
            source->type->drain(source);
}

bool meter_is_empty(struct meter *meter)
{
    return meter_backend(meter)->is_empty(meter->sources.items);
}

bool meter_await_exit(struct meter *meter, struct report *report, uint64_t deadline, int interrupter)
{
    each (source, meter->sources)
        if (source->type->await_exit)
            return source->type->await_exit(source, deadline, interrupter, &report->exit);
    return false;
}

void meter_detach(struct meter *meter)
{
    /* A backend has no state if it never attached, or was restored without its keeper. */
    each (source, meter->sources)
        if (source->type->detach && (source->state || source != meter->sources.items))
            source->type->detach(source);
    if (meter->rows.blocks)
        arena_adopt(meter->arena, &meter->rows);
}

void meter_leave_maps(struct meter *meter)
{
    each (source, meter->sources)
        if (source->uses_bpf && source->type->detach)
            source->type->detach(source);
}

uint64_t meter_drain_due_ns(const struct meter *meter)
{
    uint64_t due_ns = UINT64_MAX;

    each (source, meter->sources)
        due_ns = MIN(due_ns, source->drain_due_ns ?: UINT64_MAX);
    return due_ns;
}

bool meter_wants_reading(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->wants_reading)
            return true;
    return false;
}

uint64_t meter_idle_until_ns(const struct meter *meter)
{
    each (source, meter->sources)
        if (source->idle_until_ns)
            return source->idle_until_ns;
    return 0;
}

enum read_result meter_read(struct meter *meter)
{
    enum read_result result = READ_OK;

    each (source, meter->sources)
        if (result == READ_OK && source->type->read)
            result = source->type->read(source);
    return result;
}

void meter_update(struct meter *meter, struct report *report, uint64_t started_ns, uint64_t duration_ns)
{
    /* A reader updates once and may never detach, so only later updates use the arena that detaching hands over. */
    struct emitter out = {meter->arena,
                          meter->has_updated ? &meter->rows : meter->arena,
                          report,
                          started_ns,
                          MAX(duration_ns, report->duration_ns),
                          .readings = 1};

    if (meter->has_updated)
        each (table, report->tables)
            table->rows.count = table->rows.capacity = 0;
    arena_free(&meter->rows);
    meter->has_updated = true;
    each (source, meter->sources)
        if (source->type->emit)
            source->type->emit(source, &out);
    report->timeline = (struct timeline){timeline_step(out.duration_ns), report->timeline.readings + out.readings};
    report->duration_ns = out.duration_ns;
    report->ended = report->started + out.duration_ns;
    report_evaluate(report);
}

bool meter_has_estimates(const struct meter *meter)
{
    each (tally, meter->counts->tallies)
        if (tally->count.running_ns < tally->count.enabled_ns)
            return true;
    return false;
}

void report_describe_host(struct arena *arena, struct report *report)
{
    struct utsname system;

    if (uname(&system) == 0) {
        report->host.name = arena_strdup(arena, system.nodename);
        report->host.kernel = arena_strdup(arena, system.release);
    }
}

void report_describe_cpu(struct arena *arena, struct report *report)
{
    if (!report->host.cpu)
        report->host.cpu = machine_cpu_name(&(struct machine){.arena = arena});
}
