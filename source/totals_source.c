/* The source of resources: the totals that the kernel keeps for a container's cgroups, and the container's limits. */
#include "base/clock.h"
#include "base/file.h"
#include "bpf/final_totals.h"
#include "bpf/samples.h"
#include "cgroup/run_totals.h"
#include "cgroup/sampling.h"
#include "source/source.h"

#include <sys/stat.h>

/* A runtime creates the cgroup just before the process. An older cgroup may hold an earlier container's totals. */
#define LONGEST_HEAD_START (50 * MILLISECOND)

struct totals_state {
    /* Passed from `attach` to `watch`. */
    struct cgroup counted;
    uint64_t process_started_ns, run_started_ns;
    bool is_running, has_keeper;

    bool is_watched;          /* `watch` has found the cgroups */
    bool is_runtimes_process; /* see struct source_target */
    bool has_setup;           /* `run_totals` has the readings at the exec */
    const char *problem;      /* why the container has no totals at all, or NULL */
    struct shared_run_id run;
    struct controllers controllers;
    struct disk_facts disks;
    struct tree tree;
    struct run_totals run_totals;
    struct measurement totals[RESOURCE_COUNT];
    struct limits limits;
    snapshot_list snapshots;
    struct setup_part cpu_before_ns; /* of the cgroup, when the backend began to count */

    /* Only a keeper holds files open and samples them. Other processes open the files for each reading. */
    struct cgroup_files *held;
    struct inner_roots roots;
    struct sampling sampling;
    bool is_final;                 /* the latest reading found the cgroup empty, so a keeper takes no other */
    uint64_t read_ns, read_cpu_ns; /* the time of that reading, and the CPU time that it found */
};

static struct totals_state *new_state(struct source *source)
{
    struct totals_state *state = NEW(source->arena, struct totals_state, 1);

    state->sampling.notifications = -1;
    state->run_totals = run_totals_new();
    source->state = state;
    return state;
}

/* A machine without the perf_event controller has the other controllers on cgroup v1. */
static bool find_cgroup(struct arena *arena, const struct source_target *target, struct cgroup *cgroup)
{
    *cgroup = target->cgroup;
    if (!target->cgroup_problem)
        return cgroup->directory;
    return target->has_keeper && !cgroups_have_perf_event() &&
           cgroup_of_container_for(arena, NULL, target->pid, "cpuacct", cgroup, &(struct error){0}) == 0;
}

/* Exact while the runtime waits for the hook. Later the cgroup's figure lags, by up to a tick for each running task. */
static void read_cpu_before(struct arena *arena, struct totals_state *state)
{
    struct controllers controllers = {.of[CONTROLLER_CORE] = state->counted};

    if (state->counted.version == 1)
        controllers = controllers_find(arena, &state->counted);
    state->cpu_before_ns.is_known = totals_read_cpu_time(&controllers, &state->cpu_before_ns.value);
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    struct totals_state *state = new_state(source);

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

static bool may_have_been_used_before(const struct totals_state *state)
{
    uint64_t booted = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    struct stat status;

    if (state->is_running || stat(state->counted.directory, &status) < 0)
        return state->is_running;

    /* A cgroup has no creation time. Listing it may change its atime, and making a child its mtime. */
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

/* Whether the throttled time is all in the files of the container's own cgroup. */
static bool is_throttling_own(const struct totals_state *state)
{
    return state->run_totals.latest[RESOURCE_CPU_THROTTLED].status != STATUS_SCALED &&
           !inner_cgroups_totals(&state->tree.inner).cpus.hits &&
           (state->tree.throttling_covers_ancestors || !ancestors_limit_cpu(state->tree.ancestors));
}

static void update_view(struct source *source, const struct cgroup_totals *reading)
{
    const struct totals_state *state = source->state;
    const struct inner_totals inner = inner_cgroups_totals(&state->tree.inner);
    struct cgroup_view *view = &source->run->cgroups;
    bool has_foreign_refusals = inner.pids_refused || reading->of[RESOURCE_PIDS_REFUSED].status == STATUS_SCALED;

    *view = (struct cgroup_view){&state->controllers,
                                 state->held,
                                 &state->disks,
                                 &state->run_totals,
                                 view->memory,
                                 reading->limits[LIMIT_CPU],
                                 (unsigned)!is_throttling_own(state) << RESOURCE_CPU_THROTTLED |
                                     (unsigned)(inner.oom_kills && reading->oom_kills_are_local) << RESOURCE_OOM_KILLS |
                                     (unsigned)has_foreign_refusals << RESOURCE_PIDS_REFUSED};
    if (status_has_value(reading->of[RESOURCE_MEMORY_ANON_PEAK].status))
        view->memory = (struct history_memory){reading->memory.usage, reading->memory.anon, reading->memory.watermark,
                                               (uint64_t)reading->limits[LIMIT_MEMORY].value, reading->unused_cache};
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
    update_view(source, &reading);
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

    bool needs_baseline = may_have_been_used_before(state);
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
        /* Memory that was steady during the set-up says nothing about the program. */
        if (status_has_value(state->run_totals.latest[RESOURCE_MEMORY_ANON_PEAK].status))
            sampling_after_memory(&state->sampling, true);
        readings = (struct exec_readings){before, state->run_totals.latest, excess(state->read_ns, backend->exec_ns),
                                          readings.cpu_ns};
    } else if (!shared || !final_totals_read_setup(shared, state->run, &state->disks.stacked, at_exec)) {
        return;
    } else if (!state->tree.throttling_covers_ancestors && ancestors_limit_cpu(state->tree.ancestors)) {
        at_exec[RESOURCE_CPU_THROTTLED].status = STATUS_INVALID;
    }
    run_totals_set_exec(&state->run_totals, readings);
}

/* systemd removes a cgroup as soon as it is empty. The keeper gets the same event, and must read the files first. */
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

/* Without a keeper, a run may be read long after another container has taken over its cgroup. */
static bool is_reused(const struct source *source)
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

/* A sample has only the own cgroup's throttling. Throttling by other cgroups is spread in step with CPU pressure. */
static uint64_t throttling_after(const struct totals_state *state, const uint64_t later[RESOURCE_COUNT])
{
    const struct measurement *now = state->run_totals.latest;

    if (is_throttling_own(state))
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

static void read_samples(struct source *source)
{
    SCOPED_ARENA(scratch);
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    shared_sample_list samples = shared ? shared_samples_read(&scratch, shared, state->run) : (shared_sample_list){0};

    state->snapshots.count = 0;
    each (sample, samples)
        add_sample(source, *sample);
}

/* For a run whose exec was not seen, as with a set-uid program: a low peak may be that of the runtime's set-up. */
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
    } else if (!state->held && !is_reused(source)) {
        cgroup_files_open(&state->controllers, TOTALS_FILES, &files);
        read_files(source, &files);
        cgroup_files_close(&files);
    }
    run_totals_get(&state->run_totals, why_outdated(source), state->totals);
    if (state->is_runtimes_process && !state->has_setup)
        doubt_low_peaks(state->totals);
    read_samples(source);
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

static const struct json_field cgroup_fields[] = {
    FIELD(cgroup, "directory", directory, IF_SET),
    FIELD(cgroup, "hierarchy", hierarchy, IF_SET),
    FIELD(cgroup, "id", id, IF_SET),
    {0},
};

static struct cgroup get_cgroup(const struct json *saved)
{
    struct cgroup cgroup = {.path = ""};

    get_fields(NULL, saved, cgroup_fields, &cgroup);
    cgroup.version = cgroup.hierarchy ? 1 : 2;
    return cgroup;
}

static const struct json_field ancestor_fields[] = {
    FIELD(ancestor_limit, "kind", kind, ALWAYS),
    FIELD(ancestor_limit, "levels_up", levels_up, ALWAYS),
    FIELD(ancestor_limit, "is_containers_own", is_containers_own, ALWAYS),
    FIELD(ancestor_limit, "period_ns", limit.period_ns, ALWAYS),
    FIELD(ancestor_limit, "first_hits", first_hits, ALWAYS),
    FIELD(ancestor_limit, "hits", hits, ALWAYS),
    {0},
};

static const struct json_field state_fields[] = {
    FIELD(totals_state, "token", run.token, ALWAYS),
    FIELD(totals_state, "throttling_covers_ancestors", tree.throttling_covers_ancestors, ALWAYS),
    FIELD(totals_state, "cpus", tree.cpus, ALWAYS),
    FIELD(totals_state, "disk_coverage", disks.coverage, ALWAYS),
    FIELD(totals_state, "is_runtimes_process", is_runtimes_process, ALWAYS),
    {0},
};

static void put_ancestor(struct json_writer *writer, const struct ancestor_limit *ancestor)
{
    put_object(writer, NULL);
    put_fields(writer, ancestor_fields, ancestor);
    put_struct(writer, "cgroup", cgroup_fields, &ancestor->cgroup);
    put_double(writer, "limit", ancestor->limit.value, 17);
    end_object(writer);
}

static void restore_ancestor(struct arena *arena, const struct json *saved, struct tree *tree)
{
    struct ancestor_limit ancestor = {.cgroup = get_cgroup(json_get(saved, "cgroup")), .limit = {true, .value = 0}};

    get_fields(NULL, saved, ancestor_fields, &ancestor);
    json_double(json_get(saved, "limit"), &ancestor.limit.value);
    ancestor.kind = MIN(ancestor.kind, LIMIT_KINDS - 1);
    ancestor.hits = MAX(ancestor.hits, ancestor.first_hits);
    if (ancestor.cgroup.directory)
        *PUSH(arena, &tree->ancestors) = ancestor;
}

/* Reads the state that the second release saved. It has only the tightest limits, and no "ancestors". */
static void migrate_ancestors(struct arena *arena, const struct json *saved, struct tree *tree)
{
    const struct limits above = limits_get(json_get(saved, "limits_above"));
    uint64_t throttled_ns = json_get_u64(saved, "limiter_baseline_ns");
    const struct ancestor_limit holders[] = {{LIMIT_CPU,
                                              get_cgroup(json_get(saved, "cpu_holder")),
                                              0,
                                              !above.cpus_inherited,
                                              {.value = above.cpus},
                                              throttled_ns,
                                              .hits = throttled_ns},
                                             {LIMIT_MEMORY, get_cgroup(json_get(saved, "memory_holder")), 0,
                                              !above.memory_inherited, .limit.value = (double)above.memory_bytes}};

    for (size_t i = 0; i < LENGTH(holders); i++)
        if (holders[i].cgroup.directory)
            *PUSH(arena, &tree->ancestors) = holders[i];
    tree->throttling_covers_ancestors = !get_cgroup(json_get(saved, "limiter")).directory;
    tree->cpus = UINT16_MAX;
}

/* Saves nothing before `watch`, so a run whose hook died earlier has no totals. */
static void save(const struct source *source, struct json_writer *writer)
{
    const struct totals_state *state = source->state;

    if (!state->is_watched)
        return;
    put_fields(writer, state_fields, state);
    put_array(writer, "cgroups");
    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        put_struct(writer, NULL, cgroup_fields, &state->controllers.of[i]);
    end_array(writer);
    put_array(writer, "ancestors");
    each (ancestor, state->tree.ancestors)
        put_ancestor(writer, ancestor);
    end_array(writer);
    put_array(writer, "stacked_majors");
    for (size_t i = 0; i < LENGTH(state->disks.stacked.majors); i++)
        put_u64(writer, NULL, state->disks.stacked.majors[i]);
    end_array(writer);
    if (state->cpu_before_ns.is_known)
        put_u64(writer, "cpu_before_ns", state->cpu_before_ns.value);
    limits_put(writer, "limits", &state->limits);
    run_totals_save(&state->run_totals, writer);
}

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *saved)
{
    struct totals_state *state = new_state(source);
    const struct json *cgroup = json_first(json_get(saved, "cgroups")),
                      *major = json_first(json_get(saved, "stacked_majors"));

    if (!cgroup)
        return ATTACH_UNAVAILABLE;
    get_fields(source->arena, saved, state_fields, state);
    state->is_watched = true;
    state->run.cgroup_id = target->cgroup.id;
    for (size_t i = 0; cgroup && i < CONTROLLER_COUNT; i++, cgroup = cgroup->next)
        state->controllers.of[i] = get_cgroup(cgroup);
    json_each (ancestor, json_get(saved, "ancestors"))
        restore_ancestor(source->arena, ancestor, &state->tree);
    if (!json_get(saved, "ancestors"))
        migrate_ancestors(source->arena, saved, &state->tree);
    for (size_t i = 0; major && i < LENGTH(state->disks.stacked.majors); i++, major = major->next)
        json_u64(major, &state->disks.stacked.majors[i]);
    state->disks.coverage = MIN(state->disks.coverage, DISKS_NONE_COUNTED);
    state->cpu_before_ns.is_known = json_u64(json_get(saved, "cpu_before_ns"), &state->cpu_before_ns.value);
    state->limits = limits_get(json_get(saved, "limits"));
    state->run_totals = run_totals_restore(saved);
    return ATTACH_OK;
}

const struct source_type totals_source = {
    .name = "totals",
    .attach = attach,
    .watch = watch,
    .drain = drain,
    .read = read_totals,
    .emit = emit,
    .save = save,
    .restore = restore,
    .detach = detach,
};
