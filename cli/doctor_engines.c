#include "cli/doctor_engines.h"

#include "cli/doctor_trial.h"
#include "engine/engines.h"
#include "engine/nri_state.h"

#include <unistd.h>

struct examination {
    struct cli *cli;
    struct checklist *list;
    const struct engine *engine;
    const char *setup_remedy;
    struct wiring wiring;
    struct config config; /* the hook's */
};

/* An engine passes on neither our --config nor OCI_PERF_CONFIG. */
static int load_hooks_config(struct examination *exam, struct error *error)
{
    struct arena *arena = exam->cli->arena;
    const char *path = hook_call_option(&exam->wiring.call, "--config");

    if (path)
        return config_load(arena, path, &exam->config, error);
    path = config_defaults(arena, &exam->config);
    return access(path, F_OK) == 0 ? config_load(arena, path, &exam->config, error) : 0;
}

/* Whether the call, as the engine makes it, can count at all. */
static bool check_call(struct examination *exam)
{
    const struct hook_call *call = &exam->wiring.call;
    const char *name = exam->engine->name, *profile = hook_call_option(call, "--profile") ?: "default";
    struct error error;

    if (access(call->path, X_OK) < 0)
        checklist_add(exam->list, name, VERDICT_PROBLEM, exam->setup_remedy,
                      "it is told to call %s, which cannot be run", call->path);
    else if (load_hooks_config(exam, &error) < 0)
        checklist_add(exam->list, name, VERDICT_PROBLEM, "correct the file",
                      "it calls the hook, which skips every container: %s", error.message);
    else if (config_profile(exam->cli->arena, &exam->config, profile, &(struct profile){0}, &error) < 0)
        checklist_add(exam->list, name, same(profile, "off") ? VERDICT_WARNING : VERDICT_PROBLEM, exam->setup_remedy,
                      "it calls the hook with --profile %s, so only a container that names another is counted",
                      profile);
    else
        return true;
    return false;
}

static void check_same_config(struct examination *exam)
{
    if (!is_same_file(exam->config.path, exam->cli->config.path))
        checklist_add(exam->list, "configuration", VERDICT_WARNING,
                      arena_printf(exam->cli->arena, "to have it use the one that was checked here, %s with that",
                                   exam->setup_remedy),
                      "under %s the hook has another configuration: %s, with reports in %s", exam->engine->name,
                      exam->config.path ?: "the defaults", exam->config.report_dir);
}

static bool prove(struct examination *exam)
{
    const char *name = exam->engine->name, *summary = exam->wiring.summary;
    bool can_try = exam->engine->run_trial && exam->wiring.client.count && !option(exam->cli, "no-trial");
    struct error why;

    switch (can_try ? doctor_trial(exam->cli->arena, exam->engine, &exam->wiring, &exam->config, &why) : TRIAL_NONE) {
    case TRIAL_COUNTED:
        checklist_add(exam->list, name, VERDICT_OK, NULL, "%s; a trial container was counted", summary);
        return true;
    case TRIAL_SKIPPED:
        checklist_add(exam->list, name, VERDICT_PROBLEM, "do as its reason says",
                      "it calls the hook, but a trial container was not counted: %s", why.message);
        return true;
    case TRIAL_UNSEEN:
        checklist_add(exam->list, name, VERDICT_PROBLEM, "look for lines of oci-perf in the system's log",
                      "it is set up to call the hook, but a trial container left no report in %s",
                      exam->config.report_dir);
        return false;
    case TRIAL_NOT_STARTED:
        checklist_add(exam->list, name, VERDICT_WARNING, "see whether it can run any container",
                      "it is set up to call the hook, but could not run a trial container: %s", why.message);
        return true;
    case TRIAL_NONE:
        break;
    }
    checklist_add(exam->list, name, VERDICT_OK, NULL, "%s", summary);
    return true;
}

/* Returns whether the engine may call the hook. */
static bool examine(struct cli *cli, struct checklist *list, const struct engine *engine, bool *counts_all)
{
    struct examination exam = {cli, list, engine,
                               .setup_remedy = arena_printf(cli->arena, "run \"oci-perf setup %s\"", engine->name)};
    enum reach reach = engine->check(list, &cli->config, &exam.wiring);

    if (reach != REACH_ALL)
        return reach == REACH_SOME;
    if (!check_call(&exam))
        return access(exam.wiring.call.path, X_OK) == 0;
    check_same_config(&exam);
    *counts_all |= exam.wiring.is_always;
    return prove(&exam);
}

bool doctor_check_engines(struct cli *cli, struct checklist *list)
{
    bool is_counted_by_plugin = nri_check(list, &cli->config), any_calls_hook = false, counts_all = false;

    for (const struct engine *const *engine = engines; *engine; engine++)
        if (engine_is_installed(*engine, &cli->config) && examine(cli, list, *engine, &counts_all))
            any_calls_hook = true;
    if (!any_calls_hook && !is_counted_by_plugin)
        checklist_add(list, "engines", VERDICT_WARNING,
                      "run \"oci-perf setup\"; \"oci-perf run\" and \"stat\" work without",
                      "no engine calls the hook, so no container is counted by itself");
    return counts_all;
}
