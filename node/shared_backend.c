#include "node/shared_backend.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "bpf/shared_instances.h"
#include "engine/daemon.h"
#include "engine/hook_call.h"
#include "plan/build.h"

#include <unistd.h>

#define WITHOUT_SHARED                                                                                                 \
    "without the shared backend each container has a keeper, and a restart of the agent makes its run partial"

static bool is_ours(const struct config *config)
{
    SCOPED_ARENA(scratch);

    return access(shared_agent_mark(&scratch, config), F_OK) == 0;
}

/* Runs "oci-perf shared ACTION", so that the long-lived agent need not link libbpf. `profile` may be NULL. */
static void run_shared(const struct config *config, const char *action, const char *profile)
{
    SCOPED_ARENA(arena);
    struct text said = {.arena = &arena};
    struct error error;
    strings command;
    int found = own_command(&arena, "oci-perf", config, &command, &error);

    command = command_with(&arena, command, "shared", action, NULL);
    if (profile)
        command = command_with(&arena, command, arena_printf(&arena, "--profile=%s", profile), "--replace", NULL);
    if (found < 0 ||
        child_run(command, (struct child_streams){NULL, &said, &said}, monotonic_ns() + MINUTE, &error) < 0)
        text_add(&said, error.message);

    strings lines = split(&arena, text_string(&said), "\n");
    each (line, lines)
        log_notice("shared %s: %s", action, *line + (starts_with(*line, "oci-perf: ") ? strlen("oci-perf: ") : 0));
}

/* 0 if nothing is loaded. */
static uint64_t loaded_fingerprint(const struct config *config)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

    return shared_open(&shared, config->bpf_dir, &(struct error){0}) == SHARED_OK ? shared.info.fingerprint : 0;
}

int shared_backend_load(const struct config *config, const char *profile_name, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .tables_dir = config->tables_dir};
    bool is_wanted = config->backend == BACKEND_AUTO || config->backend == BACKEND_SHARED;
    struct profile profile;
    struct plan plan;

    if (config_profile(&arena, config, profile_name, &profile, error) < 0)
        return -1;
    if (plan_build(&machine, &profile, config->max_events, &plan, error) < 0 || plan_check_valid(&plan, error) < 0)
        return fail_within(error, "profile \"%s\"", profile_name);
    if (!is_wanted) {
        shared_backend_unload(config);
        return 0;
    }

    uint64_t loaded = loaded_fingerprint(config);
    if (loaded && loaded != plan_fingerprint(&plan) && !is_ours(config)) {
        log_notice("the shared backend has been loaded by someone else, with other events, and is left as it is");
        log_notice(WITHOUT_SHARED);
        return 0;
    }

    /* The marker comes first, so that a crash cannot leave pins that no agent owns. */
    SCOPED_FD run_dir = dir_ensure(config->run_dir, 0700, error);
    if (!loaded && file_install(shared_agent_mark(&arena, config), &(struct text){.arena = &arena}, error) < 0)
        return -1;
    run_shared(config, "start", profile_name);
    if (loaded_fingerprint(config) == plan_fingerprint(&plan))
        return 0;
    if (!loaded_fingerprint(config))
        unlink(shared_agent_mark(&arena, config));
    log_notice(WITHOUT_SHARED);
    return 0;
}

void shared_backend_unload(const struct config *config)
{
    SCOPED_ARENA(scratch);

    if (!is_ours(config))
        return;
    run_shared(config, "stop", NULL);
    if (!loaded_fingerprint(config))
        unlink(shared_agent_mark(&scratch, config));
}
