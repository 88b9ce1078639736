/* oci-perf-hook: what a container runtime calls at prestart and poststop. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "engine/engines.h"
#include "engine/podman_store.h"
#include "engine/recorder_call.h"
#include "hook/options.h"
#include "hook/supervisor.h"
#include "run/directory.h"
#include "run/finish.h"
#include "run/keeper.h"
#include "run/record.h"
#include "run/sweep.h"
#include "store/codec.h"
#include "store/store.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define INPUT_TIMEOUT (2 * SECOND)
/* A recorder of stacks that is stuck leaves this long for opening the counters. */
#define RECORDER_MARGIN SECOND

struct invocation {
    struct options options;
    const char *argument_error; /* NULL if the arguments are valid */
    uint64_t started_ns;        /* CLOCK_BOOTTIME */
};

static int load_config(struct arena *arena, const struct options *options, struct config *config, struct error *error)
{
    return options->config_json ? config_decode(arena, options->config_json, config, error)
                                : config_load(arena, options->config, config, error);
}

/* Gives the supervisor the report that the container gets if this worker hangs. */
static void prepare_hang_report(const struct start *start)
{
    SCOPED_ARENA(scratch);
    struct text json = {.arena = &scratch};
    struct report report = start_skipped_report(
        &scratch, start, "the hook hung for 15 seconds and was killed; look for a stuck file system under run_dir");

    report_put(&(struct json_writer){.out = &json}, &report);
    supervisor_set_hang_report(&json);
}

static void deliver_skipped_report(struct arena *arena, const struct config *config, struct report *report)
{
    struct error error;

    report_describe_cpu(arena, report);
    if (store_deliver(config->report_dir, report, (mode_t)config->report_mode, &error) < 0)
        log_warning("the container's report cannot be written either: %s", error.message);
}

static void save_hang_report(const struct supervised_work *supervised, const char *json)
{
    SCOPED_ARENA(arena);
    const struct invocation *invocation = supervised->argument;
    const struct json *root;
    struct config config;
    struct report report;
    struct error error;

    umask(022);
    load_config(&arena, &invocation->options, &config, &error);
    if (json_parse(&arena, json, strlen(json), &root, &error) < 0 ||
        report_from_json(&arena, root, &report, &error) < 0)
        return;
    log_warning("container %.64s is not counted: %s", report.container.id, report.reason);
    deliver_skipped_report(&arena, &config, &report);
}

static void skip(struct start *start, const char *problem)
{
    struct report report = start_skipped_report(start->run.arena, start, problem);

    log_warning("container %.64s is not counted: %s", start->id, problem);
    start_end_neighbours(start);
    deliver_skipped_report(start->run.arena, start->config, &report);
    supervisor_release(false);
}

/* Handles a deadline that passed between recording the run and releasing the runtime. */
static void mark_late(struct run *run)
{
    struct error error;

    if (run->late)
        return;
    run->report.reason = run->late = LATE_BY_SLOW_HOOK;
    run_save_checkpoint(run, &error);
}

static void release_and_count(struct start *start)
{
    struct run *run = &start->run;

    if (!run->keeper)
        run_stop_holding(run); /* unlock the run before the container starts and a reader looks for it */
    if (!supervisor_release(true))
        mark_late(run);
    if (run->keeper) {
        alarm(0);
        keeper_run(start);
    } else {
        start_finish_attaching(start);
    }
}

static void prestart(struct start *start, const char *problem, const char *recorder_dir)
{
    struct error error;

    if (start->config->strict)
        supervisor_be_strict();
    each (note, start->run.report.notes)
        log_warning("%s", *note);
    if (start_find_process(start, &error) < 0)
        problem = problem ?: error.message;
    if (problem) {
        skip(start, problem);
        return;
    }
    prepare_hang_report(start);

    /* First, so that the recorder's start is no part of the run. */
    if (recorder_dir)
        recorder_call(recorder_dir, start->run.process.pid, start->deadline_ns - RECORDER_MARGIN);

    enum attach_result result = start_counting(start, &error);
    if (result == ATTACH_OK)
        release_and_count(start);
    else if (result == ATTACH_ALREADY_COUNTED)
        supervisor_release(true);
    else
        skip(start, error.message);
}

static void follow_rename(const struct config *config, const struct oci_state *state)
{
    SCOPED_ARENA(scratch);
    const char *name = podman_new_name(&scratch, state->bundle, state->id);
    struct error error;

    if (name && store_rename_latest(config->report_dir, state->id, name, (mode_t)config->report_mode, &error) < 0)
        log_warning("the report of container %.64s keeps its old name: %s", state->id, error.message);
}

static void poststop(const struct config *config, const struct oci_state *state, const char *problem)
{
    if (problem)
        log_warning("%s", problem);
    if (state->id) {
        finish_container(config, state->id);
        follow_rename(config, state);
    }
    if (!problem) /* a mistake in the arguments may be hiding another configuration */
        sweep_reports_sometimes(config);
}

static bool may_be_poststop(const struct options *options, const struct oci_state *state)
{
    if (options->stage == STAGE_BY_STATUS)
        return same(state->status, "stopped");
    return options->stage == STAGE_POSTSTOP;
}

/* "runc restore" calls prestart with the status "stopped". Only its live process tells that from a poststop. */
static bool may_be_prestart(const struct options *options, const struct oci_state *state)
{
    struct process process;
    struct error error;

    if (!may_be_poststop(options, state))
        return true;
    if (options->stage == STAGE_POSTSTOP || !state->pid)
        return false;
    return process_inspect(state->pid, &process, &error) == PROCESS_ALIVE;
}

static const char *default_profile(const struct options *options, const struct oci_state *state)
{
    if (options->opt_in && !oci_has_opted_in(state))
        return "off";
    return options->profile ?: "default";
}

static void handle_prestart(const struct supervised_work *supervised, struct arena *arena, const struct config *config,
                            const struct oci_state *state, const char *problem)
{
    const struct invocation *invocation = supervised->argument;
    const struct options *options = &invocation->options;
    struct start start;

    if (!state->id) {
        log_warning("nothing is counted: %s", problem);
        if (config->strict)
            supervisor_be_strict();
        supervisor_release(false);
        return;
    }
    start_init(arena, config, state, default_profile(options, state), &start);
    start.hook_started_ns = invocation->started_ns;
    start.deadline_ns = supervised->deadline_ns;
    start.run.report.series = options->series;
    if (options->host)
        start.run.report.host.name = options->host;
    if (options->series && options->profile)
        start.profile = start.run.report.profile = options->profile;
    if (start_is_unwanted(&start)) {
        start_end_neighbours(&start);
        supervisor_release(true);
        return;
    }
    prestart(&start, problem, options->recorder_dir);
}

static void work(const struct supervised_work *supervised)
{
    const struct invocation *invocation = supervised->argument;
    const struct options *options = &invocation->options;
    const char *problem = invocation->argument_error;
    struct error config_error, state_error;
    struct arena arena = {0}; /* a keeper's sandbox leaves it little to do but exit, so this is never freed */
    struct oci_state state;
    struct config config;

    umask(022);
    keeper_block_signals();
    if (load_config(&arena, options, &config, &config_error) < 0)
        problem = problem ?: config_error.message;
    config.attribution_dir = options->attribution_dir;
    if (config.verbose || options->verbose)
        log_set_verbose();

    const struct state_request request = {engine_annotation_keys(&arena), config.max_state_bytes,
                                          monotonic_ns() + INPUT_TIMEOUT};
    if (oci_state_read(&arena, STDIN_FILENO, request, &state, &state_error) < 0)
        problem = problem ?: state_error.message;

    if (may_be_poststop(options, &state))
        poststop(&config, &state, problem);
    if (may_be_prestart(options, &state))
        handle_prestart(supervised, &arena, &config, &state, problem);
    else
        supervisor_release(true);
}

int main(int count, char **arguments)
{
    struct invocation invocation = {.started_ns = clock_ns(CLOCK_BOOTTIME)};
    struct error error;

    if (options_parse(count, arguments, &invocation.options, &error) < 0)
        invocation.argument_error = error.message;
    if (invocation.options.answer)
        return fputs(invocation.options.answer, stdout) < 0;

    const struct supervised_work supervised = {work, save_hang_report, &invocation,
                                               monotonic_ns() + invocation.options.timeout_ns};
    /* Every time here is in UTC, and gmtime_r would still load the machine's zone at each container's start. */
    setenv("TZ", "UTC0", true);
    log_to_syslog();
    _exit(supervise(&supervised));
}
