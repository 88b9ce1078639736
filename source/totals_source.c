/* The totals that the kernel keeps for a container's cgroups, and its limits. */
#include "base/clock.h"
#include "base/file.h"
#include "bpf/final_totals.h"
#include "bpf/samples.h"
#include "source/totals_state.h"

#include <sys/stat.h>

/* A runtime makes the cgroup about when it starts the process. One that is older may hold another's totals. */
#define LONGEST_HEAD_START (50 * MILLISECOND)

/* A machine without the perf_event controller has the other controllers on cgroup v1. */
static bool find_cgroup(struct arena *arena, const struct source_target *target, struct cgroup *cgroup)
{
    *cgroup = target->cgroup;
    if (!target->cgroup_problem)
        return cgroup->directory;
    return target->has_keeper && !cgroups_have_perf_event() &&
           cgroup_of_container_for(arena, NULL, target->pid, "cpuacct", cgroup, &(struct error){0}) == 0;
}

/* The runtime waits for the hook now. Later the cgroup's figure would lag, by up to a tick for each running task. */
static void read_cpu_before(struct arena *arena, struct totals_state *state)
{
    struct controllers controllers = {.of[CONTROLLER_CORE] = state->counted};

    if (state->counted.version == 1)
        controllers = controllers_find(arena, &state->counted);
    state->cpu_before_ns.is_known = totals_read_cpu_time(&controllers, &state->cpu_before_ns.value);
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    struct totals_state *state = totals_state_new(source);

    (void)error;
    state->process_started_ns = target->process_started_ns;
    state->run_started_ns = target->started_ns;
    state->run_totals.began_late = state->is_running = target->is_running;
    state->is_runtimes_process = target->is_runtimes_process;
    state->has_keeper = target->has_keeper;
    state->run = (struct shared_run_id){target->cgroup.id, target->token};
    state->tree.cpus = (unsigned)target->online.count;
    if (!find_cgroup(source->arena, target, &state->counted))
        state->problem = "it has no cgroup of its own; a rootless container gets one under systemd on cgroup v2";
    else if (target->awaits_exec)
        read_cpu_before(source->arena, state);
    return ATTACH_OK;
}

static bool may_have_had_tenant(const struct totals_state *state)
{
    uint64_t booted = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    struct stat status;

    if (state->is_running || stat(state->counted.directory, &status) < 0)
        return state->is_running;

    /* A cgroup has no time of birth. Listing it may move one of these, and making a child the other. */
    uint64_t made = MIN(timespec_ns(status.st_atim), timespec_ns(status.st_mtim));

    return made + LONGEST_HEAD_START < booted + state->process_started_ns;
}

static void walk_inner_cgroups(struct totals_state *state)
{
    uint64_t began_ns = monotonic_ns();

    if (!state->held)
        inner_roots_open(&state->controllers, &state->roots);

    bool has_changed = inner_cgroups_walk(&state->tree.inner, &state->roots);
    if (state->held)
        sampling_after_walk(&state->sampling, &state->roots, &state->tree.inner, has_changed, began_ns);
    else
        inner_roots_close(&state->roots);
}

static void plan_samples(struct source *source, const struct cgroup_totals *reading, bool has_memory_changed)
{
    struct totals_state *state = source->state;
    uint64_t now_ns = monotonic_ns(),
             cpu_ns = reading->of[RESOURCE_CPU_USER].value + reading->of[RESOURCE_CPU_SYSTEM].value;

    state->sampling.is_busy = excess(cpu_ns, state->read_cpu_ns) > (now_ns - state->read_ns) / 100;
    state->read_ns = now_ns;
    state->read_cpu_ns = cpu_ns;
    if (status_has_value(reading->of[RESOURCE_MEMORY_ANON_PEAK].status))
        sampling_after_memory(&state->sampling, has_memory_changed);
    source->drain_due_ns = state->is_final ? 0 : sampling_due_ns(&state->sampling);
}

static void read_files(struct source *source, const struct cgroup_files *files)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct cgroup_totals reading;

    state->is_final = totals_occupancy(files) == OCCUPANCY_EMPTY;
    totals_read(files, &state->disks, &reading);
    ancestors_read(state->tree.ancestors);
    if (state->is_final || monotonic_ns() >= state->sampling.next_walk_ns)
        walk_inner_cgroups(state);
    if (shared) {
        final_totals_read(shared, &state->controllers, state->run.token, &state->disks, &reading);
        final_totals_read_trees(shared, &state->controllers, state->run.token, &reading, &state->tree,
                                &state->run_totals.anon_peak);
        if (state->controllers.of[CONTROLLER_IO].version == 1)
            totals_mark_v1_io(&state->disks, reading.of);
    }
    if (state->held)
        plan_samples(source, &reading, anon_peak_is_stale(&state->run_totals.anon_peak, reading.memory.usage));
    tree_complete(&state->tree, &reading, &state->limits);
    run_totals_estimate_anon_peak(&state->run_totals, &reading);
    run_totals_add_reading(&state->run_totals, reading.of);
}

static void hold_files(struct source *source, const struct cgroup_files *files)
{
    struct totals_state *state = source->state;

    state->held = arena_copy(source->arena, files, 1, sizeof *files);
    source_add_waker(source, files->fds[FILE_EVENTS]);
    inner_roots_open(&state->controllers, &state->roots);
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        source_add_directory(source, &state->roots.directories[kind]);
    sampling_listen(&state->sampling);
    source_add_waker(source, state->sampling.notifications);
}

static void watch(struct source *source)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct cgroup_files files;

    if (state->problem)
        return;
    state->controllers = controllers_find(source->arena, &state->counted);

    bool needs_baseline = may_have_had_tenant(state);
    if (shared && !needs_baseline)
        final_totals_register(shared, &state->controllers, state->run, &state->run_totals.anon_peak, true);
    cgroup_files_open(&state->controllers, TOTALS_FILES, &files);
    if (state->has_keeper)
        hold_files(source, &files);
    state->disks = disk_facts_find(&state->controllers);
    state->tree.ancestors = ancestors_find(source->arena, &state->controllers, state->has_keeper);
    state->tree.throttling_covers_ancestors = totals_cover_ancestors(&files);
    read_files(source, &files);
    if (needs_baseline)
        run_totals_set_baseline(&state->run_totals);
    if (shared && needs_baseline)
        final_totals_register(shared, &state->controllers, state->run, &state->run_totals.anon_peak, false);
    state->is_watched = true;
    if (!state->held)
        cgroup_files_close(&files);
    if (shared)
        shared_samples_start(shared, &state->controllers, state->run, state->run_started_ns);
}

/* The usage is cheap to read. memory.stat is not, so it is read only once the usage has moved. */
static void sample_memory(struct totals_state *state)
{
    struct memory_sample sample;
    uint64_t usage;
    bool has_changed =
        totals_read_memory_usage(state->held, &usage) && anon_peak_is_stale(&state->run_totals.anon_peak, usage);

    if (has_changed && totals_sample_memory(state->held, &sample))
        anon_peak_add(&state->run_totals.anon_peak, &sample);
    sampling_after_memory(&state->sampling, has_changed);
}

/* A keeper reads the files as soon as it hears of the exec. The shared backend has taken them at that very moment. */
static void take_setup(struct source *source)
{
    const struct event_counts *backend = source->counts;
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct measurement before[RESOURCE_COUNT], at_exec[RESOURCE_COUNT];
    struct exec_readings readings = {.after = at_exec, .cpu_ns = backend->setup_cpu_ns};

    if (!backend->exec_ns || state->has_setup || !state->is_watched)
        return;
    state->has_setup = true;
    readings.cpu_ns.is_known &= state->cpu_before_ns.is_known;
    readings.cpu_ns.value += state->cpu_before_ns.value;
    if (state->held) {
        /* The first reading may itself have come after the exec, and then tells nothing of the time before. */
        memcpy(before,
               state->read_ns < backend->exec_ns ? state->run_totals.latest : (struct measurement[RESOURCE_COUNT]){0},
               sizeof before);
        if (state->read_ns < backend->exec_ns)
            read_files(source, state->held);
        readings = (struct exec_readings){before, state->run_totals.latest, excess(state->read_ns, backend->exec_ns),
                                          readings.cpu_ns};
    } else if (!shared || !final_totals_read_setup(shared, state->run, &state->disks.stacked, at_exec)) {
        return;
    } else if (!state->tree.throttling_covers_ancestors && ancestors_limit_cpu(state->tree.ancestors)) {
        at_exec[RESOURCE_CPU_THROTTLED].status = STATUS_INVALID;
    }
    run_totals_set_exec(&state->run_totals, readings);
}

/* systemd removes a cgroup as soon as it hears that it is empty. A keeper hears that too, and must be the faster. */
static void drain(struct source *source)
{
    struct totals_state *state = source->state;

    take_setup(source);
    if (!state->held)
        return;

    enum occupancy occupancy = totals_occupancy(state->held);
    if (occupancy == OCCUPANCY_POPULATED)
        state->is_final = false;
    if (occupancy == OCCUPANCY_EMPTY && !state->is_final)
        read_files(source, state->held);
    sampling_take_notifications(&state->sampling);
    if (!state->is_final && schedule_is_due(state->sampling.memory))
        sample_memory(state);
    if (!state->is_final && schedule_is_due(state->sampling.inner))
        walk_inner_cgroups(state);
    source->drain_due_ns = state->is_final ? 0 : sampling_due_ns(&state->sampling);
}

/* Without a keeper, a run may be read only when its cgroup has long had a new tenant. */
static bool has_new_tenant(const struct source *source)
{
    const struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct shared_run run;

    return shared && shared_find_run(shared, state->run.cgroup_id, &run) && run.occupancy == SHARED_REUSED;
}

static const char *why_outdated(const struct source *source)
{
    const struct shared *shared = source_shared_maps(source);

    if (shared && shared->endings < 0)
        return "from an earlier reading: the shared backend was loaded without its program for a cgroup's last totals";
    return "from an earlier reading: its cgroup was removed or reused before it could be read again";
}

/* A sample has only the throttling of the container's own cgroup. Any other is taken to have come with the pressure. */
static uint64_t throttling_after(const struct totals_state *state, const uint64_t later[RESOURCE_COUNT])
{
    const struct measurement *now = state->run_totals.latest;
    bool is_own = now[RESOURCE_CPU_THROTTLED].status != STATUS_SCALED &&
                  !inner_cgroups_totals(&state->tree.inner).cpus.hits &&
                  (state->tree.throttling_covers_ancestors || !ancestors_limit_cpu(state->tree.ancestors));

    if (is_own)
        return later[RESOURCE_CPU_THROTTLED];
    if (later[RESOURCE_CPU_STARVED] == SNAPSHOT_UNKNOWN || !now[RESOURCE_CPU_STARVED].value)
        return SNAPSHOT_UNKNOWN;
    return count_round((double)now[RESOURCE_CPU_THROTTLED].value * (double)later[RESOURCE_CPU_STARVED] /
                       (double)now[RESOURCE_CPU_STARVED].value);
}

static void add_sample(struct source *source, const struct shared_sample *sample)
{
    struct totals_state *state = source->state;
    uint64_t *later = NEW(source->arena, uint64_t, RESOURCE_COUNT);
    struct measurement then[RESOURCE_COUNT];

    final_totals_convert(&sample->totals, &state->disks.stacked, then);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        later[i] = then[i].status == STATUS_COUNTED ? excess(state->run_totals.latest[i].value, then[i].value)
                                                    : SNAPSHOT_UNKNOWN;
    later[RESOURCE_CPU_THROTTLED] = throttling_after(state, later);
    *PUSH(source->arena, &state->snapshots) = (struct snapshot){sample->taken_ns, later};
}

static void read_history(struct source *source)
{
    SCOPED_ARENA(scratch);
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    shared_sample_list samples = shared ? shared_samples_read(&scratch, shared, state->run) : (shared_sample_list){0};

    state->snapshots.count = 0;
    each (sample, samples)
        add_sample(source, *sample);
}

/* For a run whose exec was not seen, as that of a set-uid program is not. */
static void doubt_low_peaks(struct measurement totals[RESOURCE_COUNT])
{
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        if (resource_types[i].kind == KIND_PEAK && totals[i].status <= STATUS_SCALED &&
            peak_may_be_setups(i, totals[i].value))
            totals[i] = (struct measurement){totals[i].value, STATUS_SCALED, .is_upper_bound = true,
                                             .reason = SETUPS_PEAK_REASON};
}

static enum read_result read_totals(struct source *source)
{
    struct totals_state *state = source->state;
    struct cgroup_files files;

    take_setup(source);
    if (state->problem) {
        for (size_t i = 0; i < RESOURCE_COUNT; i++)
            state->totals[i] = (struct measurement){0, STATUS_UNSUPPORTED, .reason = state->problem};
        return READ_OK;
    }
    if (state->held && !state->is_final) {
        read_files(source, state->held);
    } else if (!state->held && !has_new_tenant(source)) {
        cgroup_files_open(&state->controllers, TOTALS_FILES, &files);
        read_files(source, &files);
        cgroup_files_close(&files);
    }
    run_totals_get(&state->run_totals, why_outdated(source), state->totals);
    if (state->is_runtimes_process && !state->has_setup)
        doubt_low_peaks(state->totals);
    read_history(source);
    /* A reader is never detached. The shared backend remembers the removed cgroups for it. */
    if (source_shared_maps(source))
        inner_cgroups_free(&state->tree.inner);
    return READ_OK;
}

/* The kernel adds a stall to its total when the stall ends, although the stall began in an earlier step. */
static void spread_stalls(const struct emitter *out)
{
    struct number *resources = out->report->resources.items;
    const double *user = resources[RESOURCE_CPU_USER].points, *system = resources[RESOURCE_CPU_SYSTEM].points;
    double running[TIMELINE_POINTS];

    for (size_t i = 0; i < TIMELINE_POINTS; i++)
        running[i] = (user ? user[i] : 0) + (system ? system[i] : 0);
    if (resources[RESOURCE_CPU_THROTTLED].points)
        timeline_spread_throttling(resources[RESOURCE_CPU_THROTTLED].points, running, out->duration_ns,
                                   out->report->limits.longest_stall_ns);
    for (enum resource i = RESOURCE_CPU_PRESSURE; i <= RESOURCE_IO_PRESSURE; i++)
        if (resources[i].points)
            timeline_spread_pressure(resources[i].points, out->duration_ns);
}

static void emit(struct source *source, struct emitter *out)
{
    const struct totals_state *state = source->state;

    if (state->limits.are_known)
        out->report->limits = state->limits;
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        emit_number_with_snapshots(out, &resource_types[i], state->totals[i],
                                   (struct snapshot_columns){state->snapshots, i, 1, 1});
    spread_stalls(out);
}

static void detach(struct source *source)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);

    if (shared) {
        final_totals_unregister(shared, &state->controllers, state->run);
        shared_samples_stop(shared, state->run);
    }
    if (state->held) {
        cgroup_files_close(state->held);
        inner_roots_close(&state->roots);
    }
    ancestors_close(state->tree.ancestors);
    inner_cgroups_free(&state->tree.inner);
    fd_close(&state->sampling.notifications);
}

const struct source_type totals_source = {
    .name = "totals",
    .attach = attach,
    .watch = watch,
    .drain = drain,
    .read = read_totals,
    .emit = emit,
    .save = totals_state_save,
    .restore = totals_state_restore,
    .detach = detach,
};
