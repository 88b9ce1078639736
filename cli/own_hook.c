#include "cli/own_hook.h"

#include "cli/own_attribution.h"

const char *own_hook_path(const struct own_hook *hook, const char *name)
{
    return arena_printf(hook->arena, "%s/%s", hook->directory, name);
}

/* The user's own, but with directories that nothing else uses and with just this profile. */
static int write_config(struct cli *cli, struct own_hook *hook, const struct profile *profile)
{
    struct config *config = &hook->config;

    *config = cli->config;
    config->report_dir = own_hook_path(hook, "reports");
    config->run_dir = own_hook_path(hook, "runs");
    config->profiles = (profile_list){0};
    *PUSH(cli->arena, &config->profiles) = *profile;
    if (config->backend == BACKEND_SHARED)
        config->backend = BACKEND_AUTO;
    if (config->attribution || option(cli, "attribution")) {
        hook->attribution = own_attribution_load(cli, config);
        *PUSH(cli->arena, &hook->call.arguments) = "--attribution-dir";
        *PUSH(cli->arena, &hook->call.arguments) = config->attribution_dir;
    }
    /* Every repeat runs, with the same events, and its report stays until it is shown. */
    config->strict = false;
    config->allow_annotation_events = false;
    config->max_reports = 0;
    config->max_report_age_ns = 0;
    return config_save(config, own_hook_path(hook, "config.json"), &cli->error);
}

int own_hook_open(struct cli *cli, const struct profile *profile, struct own_hook *hook)
{
    const char *temporary = getenv("TMPDIR");
    char *directory =
        arena_printf(cli->arena, "%s/oci-perf-run.XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");

    *hook = (struct own_hook){cli->arena, .call.path = hook_path(cli->arena, &cli->error), .attribution = -1};
    if (!hook->call.path)
        return -1;
    hook->directory = mkdtemp(directory);
    if (!hook->directory)
        return fail_errno(&cli->error, "%s", directory);

    /* With a series, the hook lets no annotation choose another profile. */
    const char *words[] = {"--config", own_hook_path(hook, "config.json"), "--profile", profile->name, "--series", "0"};
    for (size_t i = 0; i < LENGTH(words); i++)
        *PUSH(cli->arena, &hook->call.arguments) = words[i];
    return write_config(cli, hook, profile);
}

void own_hook_close(struct own_hook *hook)
{
    static const char *const parts[] = {"hooks.d", "reports", "runs"};

    if (!hook->directory)
        return;
    for (size_t i = 0; i < LENGTH(parts); i++)
        dir_remove(AT_FDCWD, own_hook_path(hook, parts[i]));
    dir_remove(AT_FDCWD, hook->directory);
    fd_close(&hook->attribution);
}
