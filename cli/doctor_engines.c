#include "cli/doctor_checks.h"
#include "cli/doctor_trial.h"
#include "engine/engines.h"
#include "engine/nri_state.h"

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

/* Runs a trial container if the engine allows. Returns false if the trial shows that the hook is not called. */
static bool check_by_trial(struct engine_check *check)
{
    const char *name = check->engine->name, *summary = check->integration.summary;
    bool can_try = check->engine->run_trial && check->integration.client.count && !option(check->cli, "no-trial");
    struct error why;

    switch (can_try ? doctor_trial(check->cli->arena, check->engine, &check->integration, &check->config, &why)
                    : TRIAL_NONE) {
    case TRIAL_COUNTED:
        checklist_add(check->list, name, VERDICT_OK, NULL, "%s; a trial container was counted", summary);
        return true;
    case TRIAL_SKIPPED:
        checklist_add(check->list, name, VERDICT_PROBLEM, "do as its reason says",
                      "it calls the hook, but a trial container was not counted: %s", why.message);
        return true;
    case TRIAL_UNSEEN:
        checklist_add(check->list, name, VERDICT_PROBLEM, "look for lines of oci-perf in the system's log",
                      "it is set up to call the hook, but a trial container left no report in %s",
                      check->config.report_dir);
        return false;
    case TRIAL_NOT_STARTED:
        checklist_add(check->list, name, VERDICT_WARNING, "see whether it can run any container",
                      "it is set up to call the hook, but could not run a trial container: %s", why.message);
        return true;
    case TRIAL_NONE:
        break;
    }
    checklist_add(check->list, name, VERDICT_OK, NULL, "%s", summary);
    return true;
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
    return check_by_trial(&check);
}

bool doctor_check_engines(struct cli *cli, struct checklist *list)
{
    bool is_counted_by_plugin = nri_check(list, &cli->config), any_calls_hook = false, counts_all = false;

    for (const struct engine *const *engine = engines; *engine; engine++)
        if (engine_is_installed(*engine, &cli->config) && check_engine(cli, list, *engine, &counts_all))
            any_calls_hook = true;
    if (!any_calls_hook && !is_counted_by_plugin)
        checklist_add(list, "engines", VERDICT_WARNING,
                      "run \"oci-perf setup\"; \"oci-perf run\" and \"stat\" work without",
                      "no engine calls the hook, so no container is counted by itself");
    return counts_all;
}
