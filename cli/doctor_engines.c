/* Checks that each engine calls the hook, by its configuration and by running a trial container. */
#include "base/file.h"
#include "cli/doctor_checks.h"
#include "engine/engines.h"
#include "engine/nri_state.h"
#include "engine/trial.h"
#include "measure/docker_hold.h"
#include "query/query.h"
#include "run/start.h"
#include "store/store.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct engine_check {
    struct cli *cli;
    struct checklist *list;
    const struct engine *engine;
    const char *setup_remedy;
    struct integration integration;
    struct config config; /* the configuration that the hook gets from this engine */
};

/* An engine passes on neither our --config nor OCI_PERF_CONFIG. */
static int load_hooks_config(struct engine_check *check, struct error *error)
{
    struct arena *arena = check->cli->arena;
    const char *path = hook_call_option(&check->integration.call, "--config");

    if (path)
        return config_load(arena, path, &check->config, error);
    path = config_defaults(arena, &check->config);
    return access(path, F_OK) == 0 ? config_load(arena, path, &check->config, error) : 0;
}

/* Returns whether the hook, called as the engine calls it, can count at all. */
static bool check_call(struct engine_check *check)
{
    const struct hook_call *call = &check->integration.call;
    const char *name = check->engine->name, *profile = hook_call_option(call, "--profile") ?: "default";
    struct error error;

    if (access(call->path, X_OK) < 0)
        checklist_add(check->list, name, VERDICT_PROBLEM, check->setup_remedy,
                      "it is told to call %s, which cannot be run", call->path);
    else if (load_hooks_config(check, &error) < 0)
        checklist_add(check->list, name, VERDICT_PROBLEM, "correct the file",
                      "it calls the hook, which skips every container: %s", error.message);
    else if (config_profile(check->cli->arena, &check->config, profile, &(struct profile){0}, &error) < 0)
        checklist_add(check->list, name, same(profile, "off") ? VERDICT_WARNING : VERDICT_PROBLEM, check->setup_remedy,
                      "it calls the hook with --profile %s, so only a container that names another is counted",
                      profile);
    else
        return true;
    return false;
}

static void check_same_config(struct engine_check *check)
{
    if (!is_same_file(check->config.path, check->cli->config.path))
        checklist_add(check->list, "configuration", VERDICT_WARNING,
                      arena_printf(check->cli->arena, "to have it use the one that was checked here, %s with that",
                                   check->setup_remedy),
                      "under %s the hook has another configuration: %s, with reports in %s", check->engine->name,
                      check->config.path ?: "the defaults", check->config.report_dir);
}

#define REPORT_TIMEOUT (5 * SECOND)
#define REPORT_PERIOD (20 * MILLISECOND)

/* The files go in report_dir, since /tmp may be noexec, or private to a daemon. */
static int make_files(struct trial *trial, const struct config *config, struct error *error)
{
    struct arena *arena = trial->arena;
    SCOPED_FD store = store_open(config->report_dir, (mode_t)config->report_mode, error);
    char *directory = arena_printf(arena, "%s/.oci-perf-doctor-XXXXXX", config->report_dir);
    struct text program = docker_hold_program(arena);

    if (store < 0)
        return -1;
    trial->directory = mkdtemp(directory);
    if (!trial->directory)
        return fail_errno(error, "cannot write in %s", config->report_dir);
    trial->name = strrchr(directory, '.') + 1;
    trial->rootfs = arena_printf(arena, "%s/rootfs", directory);

    SCOPED_FD rootfs = dir_ensure(trial->rootfs, 0755, error);
    return rootfs < 0
               ? -1
               : file_replace(rootfs, basename(TRIAL_PROGRAM), &program, (struct file_options){.mode = 0755}, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

/* The hook records a run before the container starts, so only the run's end needs waiting for. */
static const struct report *await_report(struct arena *arena, const struct config *config, const char *id)
{
    uint64_t deadline = monotonic_ns() + REPORT_TIMEOUT;
    report_list found = {0};
    struct error error;

    while (query_collect(arena, config, &(struct query){.container = id}, 1, &found, &error) == 0 && found.count) {
        if (found.items->outcome != OUTCOME_RUNNING || monotonic_ns() > deadline)
            return found.items;
        sleep_ns(REPORT_PERIOD);
        found = (report_list){0};
    }
    return NULL;
}

/* NULL if the run has a count. */
static const char *why_uncounted(const struct report *report)
{
    bool has_count = !report->events.count;

    each (event, report->events)
        has_count |= status_has_value(event->status);
    if (report->outcome != OUTCOME_SKIPPED && has_count)
        return NULL;
    return report->reason ?: (report->events.count ? report->events.items->reason : NULL) ?: "it has no count";
}

static bool try_engine(struct engine_check *check, struct trial *trial)
{
    const struct config *config = &check->config;
    const char *name = check->engine->name;
    struct error why;
    bool has_run =
        make_files(trial, config, &why) == 0 && check->engine->run_trial(trial, &check->integration, &why) == 0;
    const struct report *report = trial->id ? await_report(trial->arena, config, trial->id) : NULL;

    if (report)
        unlink(arena_printf(trial->arena, "%s/%s", config->report_dir, store_name(trial->arena, report)));
    if (report && !why_uncounted(report))
        checklist_add(check->list, name, VERDICT_OK, NULL, "%s; a trial container was counted",
                      check->integration.summary);
    else if (report)
        checklist_add(check->list, name, VERDICT_PROBLEM, "do as its reason says",
                      "it calls the hook, but a trial container was not counted: %s", why_uncounted(report));
    else if (has_run)
        checklist_add(check->list, name, VERDICT_PROBLEM, "look for lines of oci-perf in the system's log",
                      "it is set up to call the hook, but a trial container left no report in %s", config->report_dir);
    else
        checklist_add(check->list, name, VERDICT_WARNING, "see whether it can run any container",
                      "it is set up to call the hook, but could not run a trial container: %s", why.message);
    return report || !has_run;
}

/* Runs a trial container, and removes it with its report. Returns false if that shows that the hook is not called. */
static bool check_by_trial(struct engine_check *check)
{
    enum { OPEN_DIRECTORIES = 8 };
    struct trial trial = {.arena = check->cli->arena};
    sigset_t terminating, before;

    /* These signals wait until the trial has been removed. The engine gets the terminal's signals directly. */
    sigemptyset(&terminating);
    sigaddset(&terminating, SIGINT);
    sigaddset(&terminating, SIGTERM);
    sigaddset(&terminating, SIGHUP);
    sigprocmask(SIG_BLOCK, &terminating, &before);

    bool may_call_hook = try_engine(check, &trial);
    if (trial.directory)
        nftw(trial.directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return may_call_hook;
}

/* Returns whether the engine may call the hook. */
static bool check_engine(struct cli *cli, struct checklist *list, const struct engine *engine, bool *counts_all)
{
    struct engine_check check = {cli, list, engine,
                                 .setup_remedy = arena_printf(cli->arena, "run \"oci-perf setup %s\"", engine->name)};
    enum reach reach = engine->check(list, &cli->config, &check.integration);

    if (reach != REACH_ALL)
        return reach == REACH_SOME;
    if (!check_call(&check))
        return access(check.integration.call.path, X_OK) == 0;
    check_same_config(&check);
    *counts_all |= check.integration.is_always;
    if (engine->run_trial && check.integration.client.count && !option(cli, "no-trial"))
        return check_by_trial(&check);
    checklist_add(list, engine->name, VERDICT_OK, NULL, "%s", check.integration.summary);
    return true;
}

static bool find_hooks_run(void *context, struct arena *arena, const struct report *run)
{
    bool is_adopted = same(run->reason, LATE_BY_ADOPTION);

    (void)arena;
    *(bool *)context = run->container.pod.uid && !is_adopted && same(run->boot.id, boot_id(arena));
    return !*(bool *)context && run->outcome == OUTCOME_RUNNING;
}

/* An agent's pod does not see the node's engine or its configuration, so the runs must show whether it calls the hook.
 */
static void check_by_runs(struct cli *cli, struct checklist *list)
{
    bool is_called = false;

    query_each(&cli->config, &(struct query){0}, find_hooks_run, &is_called, &(struct error){0});
    if (is_called)
        checklist_add(list, "engines", VERDICT_OK, NULL, "the node's engine has called the hook for a pod");
    else
        checklist_add(list, "engines", VERDICT_WARNING,
                      "start a pod; if it is not counted, run \"oci-perf doctor\" on the node, which checks the "
                      "engine's configuration",
                      "the node's engine has not called the hook for any pod that runs, nor for the last that ended");
}

bool doctor_check_engines(struct cli *cli, struct checklist *list)
{
    bool is_counted_by_plugin = nri_check(list, &cli->config), any_calls_hook = false, counts_all = false;

    for (const struct engine *const *engine = engines; *engine; engine++)
        if (engine_is_installed(*engine, &cli->config) && check_engine(cli, list, *engine, &counts_all))
            any_calls_hook = true;
    if (option(cli, "in-pod") && !nri_plugin_is_running(&cli->config))
        check_by_runs(cli, list);
    else if (!any_calls_hook && !is_counted_by_plugin)
        checklist_add(list, "engines", VERDICT_WARNING,
                      "run \"oci-perf setup\"; \"oci-perf run\" and \"stat\" work without",
                      "no engine calls the hook, so no container is counted by itself");
    return counts_all;
}
