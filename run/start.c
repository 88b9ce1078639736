#include "run/start.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "engine/cri.h"
#include "engine/engines.h"
#include "model/copy.h"
#include "oci/commands.h"
#include "oci/requests.h"
#include "plan/build.h"
#include "run/directory.h"
#include "run/neighbours.h"
#include "run/priority.h"
#include "run/record.h"
#include "run/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const char *copy_annotation(struct arena *arena, const struct oci_state *state, const char *key)
{
    const char *value = oci_annotation(state, key);

    value = value ? trim(arena_strdup(arena, value)) : "";
    return *value ? value : NULL;
}

static void add_note(struct start *start, const char *note)
{
    *PUSH(start->run.arena, &start->run.report.notes) = note;
}

void start_init(struct arena *arena, const struct config *config, const struct oci_state *state,
                const char *default_profile, struct start *start)
{
    const struct identity identity = engine_identify(arena, state);

    *start = (struct start){
        .config = config,
        .identity = identity,
        .id = arena_strdup(arena, state->id),
        .profile = oci_profile(arena, state, identity.container.name) ?: default_profile,
        .events = copy_annotation(arena, state, ANNOTATION_EVENTS),
        .metrics = copy_annotation(arena, state, ANNOTATION_METRICS),
        .bundle = arena_strdup(arena, state->bundle),
        .resources = state->resources,
        .is_running = same(state->status, "running") || same(state->status, "paused"),
        .is_restored = same(state->status, "stopped"),
        .run = RUN_CLOSED,
        .cache = SOURCE_CACHE_EMPTY,
        .pidfd = -1,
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
    report_describe_host(arena, &run->report);

    strings annotation_warnings = oci_annotation_warnings(arena, state, &identity.container);
    each (warning, config->warnings)
        add_note(start, *warning);
    each (warning, annotation_warnings)
        add_note(start, *warning);

    struct error error;
    if (!start_is_unwanted(start) && cri_find_owner(arena, state, &run->report.container, &error) < 0)
        add_note(start, arena_strdup(arena, error.message));
}

bool start_is_unwanted(const struct start *start)
{
    return start->identity.is_pause || same(start->profile, "off");
}

/* The same for two prestarts of one process, and different after a restart. */
static uint64_t process_key(const struct start *start)
{
    const struct run *run = &start->run;
    const uint64_t process[] = {hash_string(run->boot_id), (uint64_t)run->process.pid,
                                run->process.start_ticks ?: clock_ns(CLOCK_REALTIME)};

    return hash_bytes(hash_string(start->id), process, sizeof process);
}

/* A container of "oci-perf run" may be counted by an installed hook too, with other events. Those are two runs. */
static uint64_t make_token(const struct start *start)
{
    const char *series = start->run.report.series;

    return series ? hash_bytes(process_key(start), series, strlen(series)) : process_key(start);
}

static const char *format_id(struct arena *arena, uint64_t id)
{
    return arena_printf(arena, "%016" PRIx64, id);
}

int start_find_process(struct start *start, struct error *error)
{
    struct process *process = &start->run.process;

    if (process->pid <= 0)
        return fail(error, "the container's state has no pid");
    start->pidfd = process_open(process->pid);
    if (start->pidfd < 0 && errno == ESRCH)
        return fail(error, "process %d has already ended", process->pid);
    if (start->pidfd < 0)
        return fail_errno(error, "cannot watch process %d", process->pid);
    /* Reads /proc after opening the pidfd: if the process is still alive later, what was read describes it. */
    if (process_inspect(process->pid, process, error) != PROCESS_ALIVE)
        return -1;
    if (process_start_ns(process) > start->hook_started_ns)
        return fail(error, "the container's process has ended: pid %d now belongs to one younger than this hook",
                    process->pid);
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
        profile->filters.count = 0;
        *PUSH(arena, &profile->events) = start->events;
    }
    if (start->metrics) {
        profile->metrics = (__typeof__(profile->metrics)){0};
        profile_add_metrics(arena, profile, start->metrics);
    }
    return 0;
}

/* A process whose run ended early may be counted again. That is another run, so the id includes the time. */
static void mark_started(struct run *run, uint64_t token)
{
    run->started_ns = monotonic_ns();

    uint64_t own_digits = hash_bytes(token, &run->started_ns, sizeof run->started_ns) >> 4 * RUN_ID_DIGITS_OF_TOKEN;
    run->report.run_id = format_id(run->arena, (token & ~(UINT64_MAX >> 4 * RUN_ID_DIGITS_OF_TOKEN)) | own_digits);
    run->report.ended = run->report.started = clock_ns(CLOCK_REALTIME);
    run->report.boot.id = run->boot_id;
    run->report.boot.started_ns = clock_ns(CLOCK_BOOTTIME);
}

static int record(struct start *start, const struct plan *plan, struct error *error)
{
    struct run *run = &start->run;
    const char *refusal = meter_refusal(&run->meter, &run->report);

    if (refusal)
        return fail(error, "no event of profile \"%s\" can be counted: %s", plan->profile, refusal);
    /* What was read about the pid is the container's only if its process still lives. */
    if (process_wait(start->pidfd, 0))
        return fail(error, "process %d ended before counting began", run->process.pid);
    if (start->is_running)
        run->late = LATE_BY_ADOPTION;
    else if (monotonic_ns() >= start->deadline_ns)
        run->late = LATE_BY_SLOW_HOOK;
    run->report.reason = run->late;
    run->keeper = meter_backend(&run->meter)->needs_keeper ? getpid() : 0;
    run->pid_namespace = pid_namespace();
    if (run_save_start(run, error) < 0)
        return -1;
    return run->keeper ? keeper_lock_take(run, error) : 0;
}

/* The run's directory is claimed first, since that is what holds the node to its budget of fds. */
static enum attach_result attach(struct start *start, const struct source_type *backend, struct source_target *target,
                                 struct error *error)
{
    const struct config *config = start->config;
    struct run *run = &start->run;

    run->meter = meter_new(run->arena, &start->cache, backend);
    run->meter.run->dir = &run->dir;
    run->report.backend = NULL;
    run->report.events.count = run->report.metrics.count = 0;

    enum attach_result result = meter_prepare(&run->meter, target, error);
    size_t fds = run->meter.sources.items->fds;

    if (result != ATTACH_OK)
        return result;
    if (fds > config->max_fds_per_container)
        return refuse_attach(ATTACH_FAILED, error,
                             "profile \"%s\" needs %zu fds, but \"max_fds_per_container\" allows only %" PRIu64
                             "; raise that setting or use the shared backend",
                             target->plan->profile, fds, config->max_fds_per_container);
    result = run_claim(run, config, start->id, target->token, fds, error);
    if (result != ATTACH_OK)
        return result;
    mark_started(run, target->token);
    run->report.process_key = format_id(run->arena, process_key(start));
    target->started_ns = run->started_ns;
    target->is_running = start->is_running || run->started_ns >= start->deadline_ns;
    target->awaits_exec = !target->is_running && !start->is_restored && !start->identity.guest_runtime;
    target->is_runtimes_process = target->awaits_exec && command_is_runtime_init(run->process.command);
    target->has_keeper = backend->needs_keeper;
    result = meter_attach(&run->meter, target, EXTRAS_WITH_BACKEND, &run->report, error);
    if (result != ATTACH_OK)
        run_remove(run);
    return result;
}

/* Even after a failure the report lists the events that were tried, so that a skipped run shows what was refused. */
static enum attach_result try_backend(struct start *start, const struct source_type *type, struct source_target *target,
                                      struct error *error)
{
    struct run *run = &start->run;
    enum attach_result result = attach(start, type, target, error);

    if (result == ATTACH_CGROUP_TAKEN)
        neighbours_finish_ended(start->config, run);
    if (result == ATTACH_CGROUP_TAKEN || result == ATTACH_NO_ROOM) {
        sweep_abandoned(start->config);
        result = attach(start, type, target, error);
    }
    if (run->meter.sources.items->note)
        add_note(start, run->meter.sources.items->note);
    if (result == ATTACH_OK && record(start, target->plan, error) < 0) {
        meter_detach(&run->meter);
        run_remove(run);
        return ATTACH_FAILED;
    }
    return result;
}

static enum attach_result try_backends(struct start *start, struct source_target *target, struct error *error)
{
    for (const struct source_type *const *type = backends_to_try(start->config); *type; type++) {
        enum attach_result result = try_backend(start, *type, target, error);

        if (result == ATTACH_OK || result == ATTACH_ALREADY_COUNTED || result == ATTACH_FAILED)
            return result;
        log_debug("%s", error->message);
    }
    return ATTACH_FAILED;
}

static int find_own_cgroup(struct start *start, struct error *error)
{
    struct run *run = &start->run;

    if (cgroup_of_container(run->arena, NULL, run->process.pid, &run->cgroup, error) < 0)
        return -1;
    if (start->is_running)
        cgroup_climb_to_container(run->arena, &run->cgroup, start->id);
    /* A VM-based runtime's helpers share the container's cgroup, as the report's note says. */
    if (start->identity.guest_runtime)
        return 0;
    return neighbours_check(start->config, run, error);
}

void start_end_neighbours(struct start *start)
{
    bool was_checked = start->run.cgroup.path;
    struct error error;

    if (!was_checked && start->run.process.pid > 0)
        find_own_cgroup(start, &error);
}

static void find_cgroup(struct start *start, struct source_target *target)
{
    struct run *run = &start->run;
    struct error error;

    if (find_own_cgroup(start, &error) < 0)
        target->cgroup_problem = arena_strdup(run->arena, error.message);
    target->cgroup = run->cgroup;
    run->report.cgroup = run->cgroup.path;
}

/* Logs each reason once. A missing PMU is only a notice, or every container would put a warning in the system log. */
static void log_refusal(const struct run *run, strings *logged, const char *name, const char *reason, bool lacks_pmu)
{
    if (strings_contain(*logged, reason))
        return;
    *PUSH(run->arena, logged) = reason;
    log_message(lacks_pmu ? LOG_LEVEL_NOTICE : LOG_LEVEL_WARNING, "profile \"%s\": %s: %s", run->report.profile, name,
                reason);
}

static void log_refusals(const struct run *run, const struct plan *plan)
{
    strings logged = {0};

    for (size_t i = 0; i < plan->events.count; i++) {
        const struct number *event = &run->report.events.items[i];

        if (!event_input_is_counted(&run->meter.counts->inputs.items[i]))
            log_refusal(run, &logged, event->name, event->reason, plan->events.items[i].lacks_pmu);
    }
    each (metric, plan->metrics)
        if (!metric->program)
            log_refusal(run, &logged, metric->name, metric->reason, metric->lacks_pmu);
}

enum attach_result start_counting(struct start *start, struct error *error)
{
    struct run *run = &start->run;
    SCOPED_MACHINE machine = {.arena = run->arena, .tables_dir = start->config->tables_dir};
    struct profile profile;
    struct plan plan;

    if (start->identity.guest_runtime)
        add_note(start, arena_printf(run->arena,
                                     "the container runs under %s: the host's counters cover its whole sandbox at best",
                                     start->identity.guest_runtime));
    if (choose_profile(start, &profile, error) < 0 ||
        plan_build(&machine, &profile, start->config->max_events, &plan, error) < 0)
        return ATTACH_FAILED;

    struct source_target target = {.config = start->config,
                                   .plan = &plan,
                                   .online = machine_online_cpus(&machine),
                                   .container = &run->report.container,
                                   .pid = run->process.pid,
                                   .pidfd = start->pidfd,
                                   .process_started_ns = process_start_ns(&run->process),
                                   .may_use_subset = run->report.series,
                                   .wants_exit = true,
                                   .token = make_token(start)};
    run->report.profile = plan.profile;
    run->report.host.cpus = (unsigned)target.online.count;
    find_cgroup(start, &target);

    enum attach_result result = try_backends(start, &target, error);
    if (result == ATTACH_OK)
        log_refusals(run, &plan);
    return result;
}

void start_find_requests(struct start *start)
{
    struct run *run = &start->run;
    const struct spec_resources spec =
        start->resources.are_known ? start->resources : spec_resources_load(start->bundle);
    struct sysinfo machine = {0};

    sysinfo(&machine);
    if (report_is_in_kubernetes(&run->report))
        run->report.requests = requests_of_pod(spec, run->report.cgroup ?: "", run->meter.run->cgroups.memory.limit,
                                               (uint64_t)machine.totalram * machine.mem_unit);
    else
        run->report.requests = requests_of_spec(spec);
}

void start_finish_attaching(struct start *start)
{
    struct run *run = &start->run;
    struct error error;

    if (priority_prepare())
        priority_raise();
    run_yield_to_runtime();
    meter_watch(&run->meter);
    priority_lower();
    start_find_requests(start);
    if (run_save_checkpoint(run, &error) < 0)
        log_warning("%s", error.message);
}

struct report start_skipped_report(struct arena *arena, const struct start *start, const char *reason)
{
    const struct run *run = &start->run;
    const uint64_t tick = 10 * MILLISECOND;
    uint64_t now = clock_ns(CLOCK_REALTIME), booted = (now - clock_ns(CLOCK_BOOTTIME)) / tick * tick;
    struct report report = report_copy(arena, &run->report);

    report.run_id = format_id(arena, make_token(start));
    /* Dated by its process, so that a second prestart writes the same file and not another. */
    report.started = run->process.start_ticks ? booted + process_start_ns(&run->process) + 2 * tick : now;
    report.ended = report.started;
    report.boot.id = run->boot_id;
    report.boot.started_ns = clock_ns(CLOCK_BOOTTIME);
    report.outcome = OUTCOME_SKIPPED;
    report.reason = reason;
    report.backend = report.backend ?: backend_name(start->config->backend);
    each (resource, report.resources)
        resource->reason = "the run was skipped";
    for (size_t i = 0; i < report.events.count; i++)
        if (event_input_is_counted(&run->meter.counts->inputs.items[i]))
            report.events.items[i].reason = "the run was skipped";
    report_evaluate(&report);
    return report;
}
