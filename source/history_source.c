/*
 * The source of a run's history, its incidents and its demand. A keeper runs the recorder itself. Under the shared
 * backend a BPF timer does, and this source only reads what that has recorded.
 */
#include "analysis/incidents.h"
#include "base/clock.h"
#include "base/file.h"
#include "source/history_file.h"
#include "source/runtime_search.h"
#include "source/shared_history.h"
#include "source/spell_neighbours.h"

/* A younger run's timeline has steps of up to a second, for which its keeper must keep reading. */
#define YOUNGEST_IDLE_RUN (30 * SECOND)

struct history_state {
    struct shared_run_id run;
    uint64_t started_ns, suspended_ns; /* the second as in struct shared_recorder */
    bool hides_reuse;
    size_t switches_event, migrations_event; /* their indexes in the plan, or SIZE_MAX; not saved */
    struct spell_neighbours neighbours;
    unsigned
        heap_runtimes; /* that this source has found; the shared backend's BPF program finds those that start later */
    struct runtime_search search;

    /* Only in a keeper. */
    struct history_recorder *recorder;
    struct history_file file;
    struct history_input latest; /* of the latest update */
    bool is_held_back;           /* as of that update */
};

static const struct json_field state_fields[] = {
    FIELD(history_state, "token", run.token, ALWAYS),
    FIELD(history_state, "suspended_ns", suspended_ns, ALWAYS),
    FIELD(history_state, "hides_reuse", hides_reuse, IF_SET),
    FIELD(history_state, "heap_runtimes", heap_runtimes, IF_SET),
    {0},
};

static uint64_t time_suspended_ns(void)
{
    uint64_t boot_ns = clock_ns(CLOCK_BOOTTIME);

    return excess(boot_ns, monotonic_ns());
}

static size_t find_event(const struct plan *plan, const char *name)
{
    each (event, plan->events)
        if (same(event->name, name))
            return (size_t)(event - plan->events.items);
    return SIZE_MAX;
}

static struct history_state *new_state(struct source *source, const struct source_target *target)
{
    struct history_state *state = source->state = NEW(source->arena, struct history_state, 1);

    state->run = (struct shared_run_id){target->cgroup.id, target->token};
    state->file = (struct history_file){source->run->dir, -1};
    state->search = RUNTIME_SEARCH_CLOSED;
    return state;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    if (!source->run->dir)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "only a hook's runs have a history");

    struct history_state *state = new_state(source, target);
    state->started_ns = target->started_ns;
    runtime_search_open(source, target, &state->search);
    state->suspended_ns = time_suspended_ns();
    state->switches_event = find_event(target->plan, "context-switches");
    state->migrations_event = find_event(target->plan, "cpu-migrations");
    return ATTACH_OK;
}

static void schedule(struct source *source)
{
    const struct history_state *state = source->state;

    source->drain_due_ns = state->started_ns + history_due_ns(state->recorder);
}

static struct demand_sample sample_demand(const struct source *source)
{
    const struct history_state *state = source->state;
    const struct cgroup_view *view = &source->run->cgroups;
    struct demand_sample sample = state->recorder->sample;

    sample.offset_ns = monotonic_ns() - state->started_ns;
    if (view->files)
        totals_sample_demand(view->files, &sample);
    return sample;
}

static void watch(struct source *source)
{
    SCOPED_ARENA(scratch);
    struct history_state *state = source->state;

    state->hides_reuse = strtoul(sys_read(&scratch, NULL, "/sys/kernel/mm/lru_gen/enabled") ?: "", NULL, 16) & 1;
    if (source->is_resident) {
        state->recorder = NEW(source->arena, struct history_recorder, 1);

        const struct demand_sample first = sample_demand(source);
        history_start(state->recorder, &first);
        schedule(source);
    } else if (source->run->cgroups.controllers) {
        shared_history_begin(source, state->run, state->started_ns, state->suspended_ns, state->switches_event,
                             state->migrations_event);
        state->heap_runtimes = runtime_search_run(&state->search);
    }
}

static void date_reading(const struct history_state *state, uint64_t offset_ns, struct history_reading *reading)
{
    reading->offset_ns = offset_ns;
    reading_set(reading, COLUMN_SUSPENDED, excess(time_suspended_ns(), state->suspended_ns));
}

/* An idle container costs two reads of cgroup files. Its keeper then neither reads the rest nor saves a checkpoint. */
static bool is_idle(const struct source *source, uint64_t offset_ns)
{
    const struct history_state *state = source->state;
    const struct cgroup_view *view = &source->run->cgroups;
    const struct history_reading *last = &state->recorder->last.reading, *latest = &state->latest.reading;

    if (!view->files || offset_ns < YOUNGEST_IDLE_RUN || state->is_held_back ||
        latest->totals[HISTORY_CPU_USER] + latest->totals[HISTORY_CPU_SYSTEM] >
            last->totals[HISTORY_CPU_USER] + last->totals[HISTORY_CPU_SYSTEM])
        return false;
    return status_has_value(view->totals->latest[RESOURCE_CPU_USER].status) &&
           totals_are_unchanged(view->files, view->totals->latest, source->idle_until_ns);
}

static void record_idle_step(struct source *source, uint64_t offset_ns)
{
    struct history_state *state = source->state;
    const struct history_slots slots = history_file_slots(&state->file);

    date_reading(state, offset_ns, &state->latest.reading);
    state->recorder->sample.offset_ns = offset_ns;
    history_add_memory(state->recorder, &source->run->cgroups.memory);
    history_add_reading(state->recorder, &slots, state->latest);
    history_save_latest(&slots, state->recorder->last.reading);
    source->idle_until_ns = state->started_ns + offset_ns;
}

static void drain(struct source *source)
{
    struct history_state *state = source->state;
    struct history_recorder *recorder = state->recorder;
    uint64_t offset_ns = monotonic_ns() - state->started_ns;

    if (!recorder || offset_ns < history_due_ns(recorder) || source->wants_reading)
        return;
    if (recorder->sample_due_ns && offset_ns >= recorder->sample_due_ns) {
        const struct demand_sample sample = sample_demand(source);

        history_add_sample(recorder, &sample, &state->latest);
    }
    if (offset_ns >= recorder->reading_due_ns && is_idle(source, offset_ns))
        record_idle_step(source, offset_ns);
    else if (offset_ns >= recorder->reading_due_ns)
        source->wants_reading = true;
    schedule(source);
}

static struct history_input input_of(const struct history_state *state, const struct report *report)
{
    const struct number *switches = report_find_count(report, "context-switches"),
                        *migrations = report_find_count(report, "cpu-migrations");
    struct history_input input = {reading_of_report(report), switches ? switches->count.value : 0,
                                  migrations ? migrations->count.value : 0, count_round(report->cpu_spread + 0.4)};

    date_reading(state, report->duration_ns, &input.reading);
    return input;
}

/* A keeper's part of an update: gives the recorder the reading if one is due. */
static void record(struct source *source, const struct history_slots *slots, const struct history_input *input)
{
    struct history_state *state = source->state;
    const struct cgroup_view *view = &source->run->cgroups;
    struct history_recorder *recorder = state->recorder;

    state->latest = *input;
    source->idle_until_ns = 0;
    recorder->sample.quota_ns = count_round(view->own_cpu_limit.value * (double)view->own_cpu_limit.period_ns);
    recorder->sample.period_ns = view->own_cpu_limit.period_ns;
    history_add_memory(recorder, &view->memory);
    if (view->memory.anon >= SMALLEST_RUNTIME_BYTES / 2)
        state->heap_runtimes |= runtime_search_run(&state->search);
    if (input->reading.offset_ns < recorder->reading_due_ns)
        return;
    if (!recorder->sample_due_ns) {
        const struct demand_sample sample = sample_demand(source);

        history_add_sample(recorder, &sample, input);
    }
    history_add_reading(recorder, slots, *input);
    source->wants_reading = false;
    schedule(source);
}

static struct demand demand_of(struct arena *arena, const struct history_state *state,
                               const struct history_recorder *recorder, const struct report *report)
{
    uint64_t throttled_ms = resource_value(report, RESOURCE_CPU_THROTTLED) / MILLISECOND;
    bool knows_cache = recorder->last.reading.levels.memory || recorder->levels.memory;

    return (struct demand){histogram_of(arena, recorder->demand_ns),
                           throttled_ms ? (double)recorder->throttled_demand / 1000 / (double)throttled_ms : 0,
                           knows_cache, recorder->cache_peak, .hides_reuse = state->hides_reuse && knows_cache};
}

static const char *why_no_incidents(const struct source *source, const struct report *report, bool has_recorder)
{
    const struct shared *shared = source_shared_maps(source);

    if (!status_has_value(report_resource(report, RESOURCE_CPU_USER)->status))
        return report_resource(report, RESOURCE_CPU_USER)->reason;
    if (has_recorder)
        return NULL;
    if (shared && !shared_has_histories(shared))
        return "the shared backend records none before Linux 6.1, or if an earlier release has loaded it";
    return "the shared backend could not start to record them";
}

/* Under the shared backend, a limit may be changed and changed back with nobody but the recorder reading it. */
static bool had_other_cpu_limit(reading_list readings, const struct limits *limits)
{
    uint64_t millicpus = count_round(limits->cpus * 1000);

    each (reading, readings) {
        uint64_t then = reading->levels.millicpus_limit;

        if (then && limits->are_known && !limits->cpus_inherited && (then + 1 < millicpus || then > millicpus + 1))
            return true;
    }
    return false;
}

static void emit(struct source *source, struct emitter *out)
{
    SCOPED_ARENA(scratch);
    struct history_state *state = source->state;
    struct report *report = out->report;
    struct shared_history history = {state->recorder, history_file_slots(&state->file), .heap_runtimes = 0};

    history_assign_columns(source->counts, report);
    if (!source->is_resident)
        history = shared_history_open(&scratch, source, state->run, report);
    report->history = (struct history){0};
    report->demand.histogram = (demand_histogram){0};
    report->incidents = (struct incidents){.reason = why_no_incidents(source, report, history.recorder)};
    if (!history.recorder)
        return;

    struct report current = *report;
    current.duration_ns = out->duration_ns;

    struct history_input input = input_of(state, &current);
    bool is_whole = source->cache->wants_history && current.duration_ns >= HISTORY_RING_SECONDS(0) * SECOND;
    if (source->is_resident)
        record(source, &history.slots, &input);
    else if (source->cache->has_shifted_clocks || monotonic_ns() - out->started_ns > current.duration_ns + SECOND)
        input.reading.suspended = history.recorder->last.reading
                                      .suspended; /* the run has ended, and the machine may have been suspended since */

    current.demand = report->demand = demand_of(out->row_arena, state, history.recorder, report);
    report->demand.heap_runtimes = state->heap_runtimes | history.heap_runtimes;
    report->demand.knows_runtimes = !source->is_resident || state->search.sees_all;
    /* A keeper reads most often in the first second, in which only a kill or a refused fork can be an incident. */
    if (current.duration_ns < SECOND && !input.reading.oom_kills && !input.reading.pids_refused) {
        report->incidents.are_known = !report->incidents.reason;
        return;
    }

    const struct recording recording =
        recording_of(is_whole ? out->row_arena : &scratch, history.recorder, &history.slots, input, is_whole);
    if (state->file.fd >= 0)
        history_save_latest(&history.slots, recording.readings.items[recording.readings.count - 1]);
    current.limits.have_changed = report->limits.have_changed |=
        had_other_cpu_limit(recording.readings, &report->limits);
    current.history =
        (struct history){recording.readings, history_start_time(report, source->cache->has_shifted_clocks),
                         .estimates_throttling = history.estimates_throttling};
    if (is_whole)
        report->history = current.history;
    spell_neighbours_update(&state->neighbours, report, &recording);
    if (!report->incidents.reason) {
        report->incidents =
            incidents_of(out->row_arena, &current, &recording, spell_neighbours_find, &state->neighbours);
        report->now = cpus_now_of(recording.readings);
    }
    state->is_held_back = report->incidents.now.count;
}

static void save(const struct source *source, struct json_writer *writer)
{
    const struct history_state *state = source->state;

    put_fields(writer, state_fields, state);
    spell_neighbours_save(&state->neighbours, writer);
}

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *saved)
{
    struct history_state *state = new_state(source, target);

    get_fields(source->arena, saved, state_fields, state);
    spell_neighbours_restore(&state->neighbours, saved);
    return ATTACH_OK;
}

static void detach(struct source *source)
{
    struct history_state *state = source->state;

    if (source_shared_maps(source))
        shared_history_stop(source_shared_maps(source), state->run);
    fd_close(&state->file.fd);
    runtime_search_close(&state->search);
}

const struct source_type history_source = {
    .name = "history",
    .attach = attach,
    .watch = watch,
    .drain = drain,
    .emit = emit,
    .save = save,
    .restore = restore,
    .detach = detach,
};
