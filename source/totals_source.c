/* The totals that the kernel keeps for a container's cgroups, and its limits. */
#include "base/clock.h"
#include "base/file.h"
#include "cgroup/limits.h"
#include "source/endings.h"
#include "source/history.h"
#include "source/ledger.h"
#include "source/source.h"

#include <sys/stat.h>
#include <unistd.h>

/* A runtime makes the cgroup about when it starts the process. One that is older may hold another's totals. */
#define LONGEST_HEAD_START (50 * MILLISECOND)

struct totals_state {
    /* Until `watch`. */
    struct cgroup counted;
    uint64_t process_started_ns, run_started_ns;
    bool is_running, has_keeper;

    const char *problem; /* why the container has no totals at all, or NULL */
    struct shared_tie run;
    struct controllers controllers;
    struct disk_facts disks;
    struct limits_above above;
    struct cgroup_files *held, *held_above; /* by a keeper; any other opens them for each reading */
    bool is_final;                          /* the latest reading found the cgroup empty, so a keeper takes no other */
    struct ledger ledger;
    struct total totals[RESOURCE_COUNT];

    /* An ancestor whose throttling the container's own files leave out; no directory if there is none. */
    struct cgroup limiter;
    int limiter_fd;
    uint64_t limiter_baseline_ns;
};

static struct totals_state *new_state(struct source *source)
{
    struct totals_state *state = NEW(source->arena, struct totals_state, 1);

    state->limiter_fd = -1;
    state->ledger = ledger_new();
    source->state = state;
    return state;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    struct totals_state *state = new_state(source);

    (void)error;
    state->counted = target->cgroup;
    state->process_started_ns = target->process_started_ns;
    state->run_started_ns = target->started_ns;
    state->is_running = target->is_running;
    state->has_keeper = target->pid && target->backend->type->needs_keeper;
    state->run = (struct shared_tie){target->cgroup.id, target->token};
    if (target->cgroup_problem || !target->cgroup.directory)
        state->problem = "it has no cgroup of its own; a rootless container gets one under systemd on cgroup v2";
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

static void open_limiter(struct totals_state *state)
{
    SCOPED_FD directory = cgroup_open(&state->limiter, &(struct error){0});

    state->limiter_fd = openat(directory, "cpu.stat", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* False if it has gone. */
static bool read_limiter(struct totals_state *state, uint64_t *throttled_ns)
{
    char contents[512] = "";

    if (!state->held)
        open_limiter(state);

    bool is_read = pread(state->limiter_fd, contents, sizeof contents - 1, 0) > 0;
    if (!state->held)
        fd_close(&state->limiter_fd);
    return is_read && throttling_parse(contents, throttled_ns);
}

static void add_limiters_throttling(struct totals_state *state, struct total *throttled)
{
    uint64_t limiter_ns;

    if (!state->limiter.directory || !status_has_value(throttled->status))
        return;
    if (!read_limiter(state, &limiter_ns)) {
        throttled->status = STATUS_INVALID;
        return;
    }
    if (limiter_ns <= state->limiter_baseline_ns)
        return;
    *throttled =
        (struct total){throttled->value + limiter_ns - state->limiter_baseline_ns, STATUS_SCALED,
                       "an estimate: it takes in all the time that its parent was throttled, since this kernel "
                       "or cgroup has no cpu.stat.local"};
}

static void refresh_limits_above(struct totals_state *state)
{
    struct cgroup_files files;

    if (state->held_above) {
        limits_above_refresh(&state->above, state->held_above);
        return;
    }
    cgroup_files_open_limits(&state->above.holders, &files);
    limits_above_refresh(&state->above, &files);
    cgroup_files_close(&files);
}

static void read_files(struct source *source, const struct cgroup_files *files)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct cgroup_totals reading;
    struct total *throttled = &reading.of[RESOURCE_CPU_THROTTLED];

    state->is_final = totals_occupancy(files) == OCCUPANCY_EMPTY;
    totals_read(files, &state->disks, &reading);

    struct own_limits limits = own_limits_read(files);
    if (shared)
        endings_read(shared, &state->controllers, state->run.token, &state->disks.stacked, &reading, &limits);
    add_limiters_throttling(state, throttled);
    ledger_enter(&state->ledger, reading.of);
    refresh_limits_above(state);
    limits_update(&source->limits, state->above.limits, limits);
    if (status_has_value(throttled->status) && state->above.limits.parent_cpus > 0)
        source->limits.parent_throttled_most = throttled->value > 2 * reading.own_throttled_ns;
}

static void watch(struct source *source)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    struct cgroup_files files;

    if (state->problem)
        return;
    state->controllers = controllers_find(source->arena, &state->counted);
    if (shared)
        endings_register(shared, &state->controllers, state->run);
    cgroup_files_open(&state->controllers, &files);
    if (state->has_keeper) {
        state->held = arena_copy(source->arena, &files, 1, sizeof files);
        source_add_waker(source, files.fds[FILE_EVENTS]);
    }
    state->disks = disk_facts_find(&state->controllers);
    state->above = limits_find_above(source->arena, &state->controllers);
    if (state->has_keeper) {
        state->held_above = NEW(source->arena, struct cgroup_files, 1);
        cgroup_files_open_limits(&state->above.holders, state->held_above);
    }
    if (state->above.holders.of[CONTROLLER_CPU].directory && !totals_cover_ancestors(&files)) {
        state->limiter = state->above.holders.of[CONTROLLER_CPU];
        if (state->held)
            open_limiter(state);
        read_limiter(state, &state->limiter_baseline_ns);
    }
    read_files(source, &files);
    if (may_have_had_tenant(state))
        ledger_set_baseline(&state->ledger);
    if (!state->held)
        cgroup_files_close(&files);
    if (shared)
        history_start(shared, &state->controllers, state->run, state->run_started_ns);
}

/* systemd removes a cgroup as soon as it hears that it is empty. A keeper hears that too, and must be the faster. */
static void drain(struct source *source)
{
    struct totals_state *state = source->state;

    if (!state->held)
        return;

    enum occupancy occupancy = totals_occupancy(state->held);
    if (occupancy == OCCUPANCY_POPULATED)
        state->is_final = false;
    if (occupancy == OCCUPANCY_EMPTY && !state->is_final)
        read_files(source, state->held);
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

static void add_sample(struct source *source, const struct history_sample *sample)
{
    const struct totals_state *state = source->state;
    uint64_t *later = NEW(source->arena, uint64_t, RESOURCE_COUNT);
    struct total then[RESOURCE_COUNT];

    ending_totals(&sample->totals, &state->disks.stacked, then);
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct total *now = &state->ledger.latest[i];
        bool is_comparable = then[i].status == STATUS_COUNTED && now->status != STATUS_SCALED;

        later[i] = is_comparable ? excess(now->value, then[i].value) : SAMPLE_UNKNOWN;
    }
    *PUSH(source->arena, &source->samples) = (struct source_sample){sample->taken_ns, later};
}

static void read_history(struct source *source)
{
    SCOPED_ARENA(scratch);
    const struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);
    history_samples samples = shared ? history_read(&scratch, shared, state->run) : (history_samples){0};

    source->samples.count = 0;
    each (sample, samples)
        add_sample(source, *sample);
}

static enum read_result read_totals(struct source *source)
{
    struct totals_state *state = source->state;
    struct cgroup_files files;

    source->totals = state->totals;
    if (state->problem) {
        for (size_t i = 0; i < RESOURCE_COUNT; i++)
            state->totals[i] = (struct total){0, STATUS_UNSUPPORTED, state->problem};
        return READ_OK;
    }
    if (state->held && !state->is_final) {
        read_files(source, state->held);
    } else if (!state->held && !has_new_tenant(source)) {
        cgroup_files_open(&state->controllers, &files);
        read_files(source, &files);
        cgroup_files_close(&files);
    }
    ledger_totals(&state->ledger, why_outdated(source), state->totals);
    read_history(source);
    return READ_OK;
}

static void reset(struct source *source)
{
    struct totals_state *state = source->state;

    ledger_set_baseline(&state->ledger);
}

static void put_cgroup(struct json_writer *writer, const char *key, const struct cgroup *cgroup)
{
    put_object(writer, key);
    if (cgroup->directory) {
        put_string(writer, "directory", cgroup->directory);
        put_u64(writer, "hierarchy", cgroup->hierarchy);
        put_u64(writer, "id", cgroup->id);
    }
    end_object(writer);
}

static struct cgroup get_cgroup(const struct json *saved)
{
    unsigned hierarchy = (unsigned)json_get_u64(saved, "hierarchy");

    return (struct cgroup){.path = "",
                           .directory = json_get_string(saved, "directory"),
                           .version = hierarchy ? 1 : 2,
                           .id = json_get_u64(saved, "id"),
                           .hierarchy = hierarchy};
}

/* Nothing before `watch`: a run whose hook died by then has no totals. */
static void save(const struct source *source, struct json_writer *writer)
{
    const struct totals_state *state = source->state;

    if (!state->above.limits.are_known)
        return;
    put_object(writer, source->type->name);
    put_u64(writer, "token", state->run.token);
    put_array(writer, "cgroups");
    for (size_t i = 0; i < CONTROLLER_COUNT; i++)
        put_cgroup(writer, NULL, &state->controllers.of[i]);
    end_array(writer);
    put_cgroup(writer, "limiter", &state->limiter);
    put_u64(writer, "limiter_baseline_ns", state->limiter_baseline_ns);
    put_array(writer, "stacked_majors");
    for (size_t i = 0; i < LENGTH(state->disks.stacked.majors); i++)
        put_u64(writer, NULL, state->disks.stacked.majors[i]);
    end_array(writer);
    limits_put(writer, "limits_above", &state->above.limits);
    put_cgroup(writer, "cpu_holder", &state->above.holders.of[CONTROLLER_CPU]);
    put_cgroup(writer, "memory_holder", &state->above.holders.of[CONTROLLER_MEMORY]);
    limits_put(writer, "limits", &source->limits);
    ledger_save(&state->ledger, writer);
    end_object(writer);
}

static int restore(struct source *source, const struct source_target *target, const struct json *saved,
                   size_t tally_count, struct error *error)
{
    struct totals_state *state = new_state(source);
    const struct json *cgroup = json_first(json_get(saved, "cgroups")),
                      *major = json_first(json_get(saved, "stacked_majors"));

    (void)tally_count;
    (void)error;
    state->run = (struct shared_tie){target->cgroup.id, json_get_u64(saved, "token")};
    for (size_t i = 0; cgroup && i < CONTROLLER_COUNT; i++, cgroup = cgroup->next)
        state->controllers.of[i] = get_cgroup(cgroup);
    for (size_t i = 0; major && i < LENGTH(state->disks.stacked.majors); i++, major = major->next)
        json_u64(major, &state->disks.stacked.majors[i]);
    state->limiter = get_cgroup(json_get(saved, "limiter"));
    state->limiter_baseline_ns = json_get_u64(saved, "limiter_baseline_ns");
    state->above.limits = limits_get(json_get(saved, "limits_above"));
    state->above.holders.of[CONTROLLER_CPU] = get_cgroup(json_get(saved, "cpu_holder"));
    state->above.holders.of[CONTROLLER_MEMORY] = get_cgroup(json_get(saved, "memory_holder"));
    source->limits = limits_get(json_get(saved, "limits"));
    state->ledger = ledger_restore(saved);
    return 0;
}

static void detach(struct source *source)
{
    struct totals_state *state = source->state;
    const struct shared *shared = source_shared_maps(source);

    if (shared) {
        endings_unregister(shared, &state->controllers, state->run.token);
        history_stop(shared, state->run);
    }
    if (state->held)
        cgroup_files_close(state->held);
    if (state->held_above)
        cgroup_files_close(state->held_above);
    fd_close(&state->limiter_fd);
}

const struct source_type totals_source = {
    .name = "totals",
    .attach = attach,
    .watch = watch,
    .drain = drain,
    .read = read_totals,
    .reset = reset,
    .save = save,
    .restore = restore,
    .detach = detach,
};
