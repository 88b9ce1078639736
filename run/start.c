#include "run/start.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "counter/shared.h"
#include "report/store.h"
#include "run/finish.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { LONGEST_ANNOTATION = 65536 };

static const char *copy_annotation(struct arena *arena, const struct oci_state *state, const char *key)
{
    const char *value = oci_annotation(state, key);

    value = value ? trim(arena_strndup(arena, value, LONGEST_ANNOTATION + 1)) : "";
    return *value ? value : NULL;
}

void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start)
{
    *start = (struct start){
        .config = config,
        .identity = oci_identify(arena, state),
        .id = arena_strdup(arena, state->id),
        .pid = state->pid,
        .profile = copy_annotation(arena, state, ANNOTATION_PROFILE) ?: default_profile,
        .events = copy_annotation(arena, state, ANNOTATION_EVENTS),
        .metrics = copy_annotation(arena, state, ANNOTATION_METRICS),
        .run = RUN_CLOSED,
        .pidfd = -1,
        .cgroup_fd = -1,
    };
    struct run *run = &start->run;
    run->arena = arena;
    run->process.pid = state->pid;
    run->boot_id = boot_id(arena);
    run->report_dir = config->report_dir;
    run->report_mode = (mode_t)config->report_mode;
    run->report = (struct report){.container = start->identity.container,
                                  .outcome = OUTCOME_RUNNING,
                                  .profile = arena_strndup(arena, start->profile, 256)};
}

bool start_is_unwanted(const struct start *start)
{
    return start->identity.is_pause || same(start->profile, "off");
}

static void add_note(struct start *start, const char *note)
{
    *PUSH(start->run.arena, &start->run.report.notes) = note;
}

/* The same for two prestarts of one process, and different after a restart. */
static void name_run(struct start *start)
{
    struct run *run = &start->run;
    const uint64_t process[] = {hash_string(run->boot_id), (uint64_t)run->process.pid,
                                run->process.start_ticks ?: clock_ns(CLOCK_REALTIME)};

    run->token = hash_bytes(hash_string(start->id), process, sizeof process);
    run->report.run_id = arena_printf(run->arena, "%016" PRIx64, run->token);
}

static int find_process(struct start *start, struct error *error)
{
    if (start->pid <= 0)
        return fail(error, "the container's state has no pid");
    start->pidfd = process_open(start->pid);
    if (start->pidfd < 0 && errno == ESRCH)
        return fail(error, "process %d has already ended", start->pid);
    if (start->pidfd < 0)
        return fail_errno(error, "cannot watch process %d", start->pid);
    if (process_inspect(start->pid, &start->run.process, error) < 0)
        return -1;
    if (process_start_ns(&start->run.process) > start->hook_started_ns)
        return fail(error, "the container's process has ended: pid %d now belongs to one younger than this hook",
                    start->pid);
    return 0;
}

static int choose_profile(struct start *start, struct profile *profile, struct error *error)
{
    struct arena *arena = start->run.arena;

    if (config_profile(arena, start->config, start->profile, profile, error) < 0)
        return -1;
    if (!start->events && !start->metrics)
        return 0;
    if (!start->config->allow_annotation_events) {
        add_note(start, "the annotations " ANNOTATION_EVENTS " and " ANNOTATION_METRICS
                        " were ignored: \"allow_annotation_events\" is not set");
        log_warning("%s", start->run.report.notes.items[start->run.report.notes.count - 1]);
        return 0;
    }
    if (strlen(start->events ?: "") > LONGEST_ANNOTATION || strlen(start->metrics ?: "") > LONGEST_ANNOTATION)
        return fail(error, "an annotation's list is longer than %d bytes", LONGEST_ANNOTATION);
    if (start->events) {
        profile->events = (strings){0};
        *PUSH(arena, &profile->events) = start->events;
    }
    if (start->metrics) {
        profile->metrics = (__typeof__(profile->metrics)){0};
        profile_add_metrics(arena, profile, start->metrics);
    }
    return 0;
}

static int record(struct start *start, const struct plan *plan, const struct opening *openings, enum backend backend,
                  struct error *error)
{
    struct run *run = &start->run;
    bool counts = false;

    run->backend = backend;
    run->report.backend = backend_name(backend);
    run->sources = measure_describe(run->arena, plan, openings, &run->report);
    each (source, run->sources)
        counts |= *source != SOURCE_NONE;
    if (!counts)
        return fail(error, "no event of profile \"%s\" can be counted: %s", plan->profile,
                    measure_first_refusal(&run->report, run->sources));
    /* What was read about the pid is the container's only if its process still lives. */
    if (process_wait(start->pidfd, 0))
        return fail(error, "process %d ended before counting began", start->pid);
    run->pid_namespace = pid_namespace();
    return run_save_start(run, error);
}

/* A process whose first run was cut short may be counted again; that is another run. */
static void mark_started(struct run *run)
{
    run->started_ns = monotonic_ns();
    run->report.run_id =
        arena_printf(run->arena, "%016" PRIx64, hash_bytes(run->token, &run->started_ns, sizeof run->started_ns));
    run->report.ended = run->report.started = clock_ns(CLOCK_REALTIME);
}

static int start_shared(struct start *start, const struct plan *plan, struct error *error)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct run *run = &start->run;

    if (run->cgroup.version != 2)
        return fail(error, "the shared backend needs perf_event on cgroup v2, and here it is on v1");
    if (shared_open(&shared, start->config->bpf_dir, error) < 0)
        return -1;
    if (shared.info.fingerprint != plan_fingerprint(plan) || shared.info.events != plan->events.count)
        return fail_with(error, ENOENT,
                         "the shared backend is loaded with other events, those of profile \"%s\" at the time",
                         shared.info.profile);

    struct opening *openings = NEW(run->arena, struct opening, plan->events.count);
    for (size_t i = 0; i < plan->events.count; i++)
        openings[i] = (struct opening){shared.info.openings[i].error, shared.info.openings[i].flags};
    run->bpf_dir = start->config->bpf_dir;
    run->instance = shared.info.instance;
    run->cpus = shared.info.possible_cpus;
    if (run_claim(run, start->config, start->id, 0, error) < 0)
        return -1;
    mark_started(run);
    /* The record comes first, so that no account is ever left without a run that will remove it. */
    int result = record(start, plan, openings, BACKEND_SHARED, error)
                     ?: shared_register(&shared, run->cgroup.id, run->token, error);
    if (result < 0 && error->code == EEXIST) {
        finish_container(start->config, start->id); /* a restart in the same cgroup, before the old run's poststop */
        result = shared_register(&shared, run->cgroup.id, run->token, error);
    }
    if (result < 0) {
        error->code = 0;
        run_remove(run);
    }
    return result;
}

static int start_keeper(struct start *start, const struct plan *plan, enum backend backend, struct error *error)
{
    struct target target = {backend == BACKEND_TASK ? TARGET_TASK : TARGET_CGROUP, start->cgroup_fd, start->pid};
    size_t fds = backend == BACKEND_TASK ? plan->events.count : MAX(plan_fds(plan), 1);
    struct run *run = &start->run;

    if (fds > start->config->max_fds_per_container)
        return fail(error,
                    "profile \"%s\" needs %zu fds, and the budget is %" PRIu64
                    "; raise \"max_fds_per_container\" or use the shared backend",
                    plan->profile, fds, start->config->max_fds_per_container);
    if (run_claim(run, start->config, start->id, fds, error) < 0)
        return -1;
    run->keeper = getpid();
    mark_started(run);
    if (counters_open(run->arena, plan, target, &start->counters, error) == 0 &&
        record(start, plan, start->counters.openings, backend, error) == 0)
        return 0;
    counters_close(&start->counters);
    run->keeper = 0;
    run_remove(run);
    return -1;
}

static int start_task(struct start *start, const struct plan *plan, struct error *error)
{
    struct report *report = &start->run.report;

    add_note(start,
             "counted by following the first process and its children: what enters the container later, as with "
             "\"podman exec\", is not seen; nor is a process once it runs a set-uid or unreadable program, "
             "nor anything after the first process ends; nor is kernel time, where an event's name ends in \":u\"");
    fd_close(&start->cgroup_fd);
    if (start_keeper(start, plan, BACKEND_TASK, error) == 0)
        return 0;
    report->notes.count--;
    return -1;
}

static int find_cgroup(struct start *start, struct error *error)
{
    struct run *run = &start->run;
    int result = cgroup_of_container(run->arena, NULL, start->pid, &run->cgroup, error);

    run->report.cgroup = run->cgroup.path;
    return result;
}

static int start_backend(struct start *start, const struct plan *plan, struct error *error)
{
    enum backend wanted = start->config->backend;
    bool has_cgroup = find_cgroup(start, error) == 0;

    /* A rootless container often shares its cgroup, and the task backend needs none. */
    if (wanted == BACKEND_TASK || (wanted == BACKEND_AUTO && !has_cgroup && start->config->rootless))
        return start_task(start, plan, error);
    if (!has_cgroup)
        return -1;

    if (wanted == BACKEND_SHARED || (wanted == BACKEND_AUTO && !start->config->rootless)) {
        int result = start_shared(start, plan, error);

        if (result == 0 || wanted == BACKEND_SHARED || error->code == EEXIST)
            return result;
        log_debug("%s", error->message);
        if (error->code != ENOENT && start->run.cgroup.version == 2)
            add_note(start, arena_strdup(start->run.arena, error->message));
    }

    if ((start->cgroup_fd = cgroup_open(&start->run.cgroup, error)) < 0)
        return -1;
    if (start_keeper(start, plan, BACKEND_CGROUP, error) == 0)
        return 0;

    bool none_opened = start->counters.openings && !start->counters.all.count && error->code != EMFILE;
    int refusal =
        none_opened ? target_refusal((struct target){TARGET_CGROUP, start->cgroup_fd, 0}, start->online.items[0]) : 0;
    if (refusal && wanted == BACKEND_AUTO)
        return start_task(start, plan, error);
    if (refusal == ENOENT)
        return fail(error,
                    "the kernel finds no perf_event controller in %s; enable any controller in the root's "
                    "cgroup.subtree_control, or set \"backend\" to \"task\"",
                    start->run.cgroup.directory);
    return -1;
}

/* Each cause once. A missing PMU is the machine's nature, and would fill the log with every container. */
static void log_refusals(const struct run *run)
{
    SCOPED_ARENA(scratch);
    strings said = {0};

    for (size_t i = 0; i < run->sources.count + run->report.metrics.count; i++) {
        bool is_event = i < run->sources.count;
        const struct report_event *event = is_event ? &run->report.events.items[i] : NULL;
        const struct report_metric *metric = is_event ? NULL : &run->report.metrics.items[i - run->sources.count];
        const char *reason = is_event ? event->reason : metric->reason;

        if ((is_event ? run->sources.items[i] != SOURCE_NONE : metric->program != NULL) ||
            strings_contain(said, reason))
            continue;
        *PUSH(&scratch, &said) = reason;
        (same(reason, NO_PMU_REASON) ? log_notice : log_warning)("profile \"%s\": %s: %s", run->report.profile,
                                                                 is_event ? event->name : metric->name, reason);
    }
}

int start_counting(struct start *start, struct error *error)
{
    struct run *run = &start->run;
    SCOPED_MACHINE machine = {.arena = run->arena, .tables_dir = start->config->tables_dir};
    struct profile profile;
    struct plan plan;

    run->report.series = start->series;
    each (warning, start->config->warnings)
        add_note(start, *warning);
    if (start->identity.sandbox)
        add_note(start, arena_printf(run->arena,
                                     "the container runs under %s: the host's counters cover its whole sandbox at best",
                                     start->identity.sandbox));
    if (find_process(start, error) < 0 || choose_profile(start, &profile, error) < 0 ||
        plan_build(&machine, &profile, start->config->max_events, &plan, error) < 0)
        return -1;
    start->online = machine_online_cpus(&machine);
    name_run(start);
    if (start_backend(start, &plan, error) == 0) {
        log_refusals(run);
        return 0;
    }
    return error->code == EEXIST ? 0 : -1;
}

int start_report_skipped(struct start *start, const char *reason, struct error *error)
{
    struct run *run = &start->run;
    struct report *report = &run->report;
    const uint64_t tick = 10 * MILLISECOND;

    if (!run->process.start_ticks && start->pid > 0)
        process_inspect(start->pid, &run->process, error);
    name_run(start);
    /* Dated by its process, so that a second prestart writes the same file and not another. */
    uint64_t now = clock_ns(CLOCK_REALTIME), booted = (now - clock_ns(CLOCK_BOOTTIME)) / tick * tick;
    report->started = run->process.start_ticks ? booted + process_start_ns(&run->process) + 2 * tick : now;
    report->ended = report->started;
    report->outcome = OUTCOME_SKIPPED;
    report->reason = reason;
    report->backend = report->backend ?: backend_name(start->config->backend);
    for (size_t i = 0; i < run->sources.count; i++)
        if (run->sources.items[i] != SOURCE_NONE)
            report->events.items[i].reason = "the run was skipped";
    report_evaluate(report);
    measure_host(run->arena, report);

    SCOPED_FD store = store_open(run->report_dir, run->report_mode, error);
    return store < 0 ? -1 : store_save(store, report, run->report_mode, error);
}
