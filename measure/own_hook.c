#include "measure/own_hook.h"

#include "base/clock.h"
#include "measure/own_attribution.h"
#include "store/store.h"

#include <unistd.h>

static void add_argument(struct cli *cli, struct own_hook *hook, const char *name, const char *value)
{
    *PUSH(cli->arena, &hook->call.arguments) = name;
    *PUSH(cli->arena, &hook->call.arguments) = value;
}

/* The user's own configuration, with just this profile. */
static void configure(struct cli *cli, struct own_hook *hook, const struct profile *profile)
{
    struct config *config = &hook->config;

    *config = cli->config;
    config->profiles = (profile_list){0};
    *PUSH(cli->arena, &config->profiles) = *profile;
    if (config->backend == BACKEND_SHARED)
        config->backend = BACKEND_AUTO;
    if (config->attribution || option(cli, "attribution")) {
        hook->attribution = own_attribution_load(cli, config);
        add_argument(cli, hook, "--attribution-dir", config->attribution_dir);
    }
    /* Every repeat runs, with the same events, and no report is removed meanwhile. */
    config->strict = false;
    config->allow_annotation_events = false;
    config->max_reports = 0;
    config->max_report_age_ns = 0;
    add_argument(cli, hook, "--config-json", config_encode(cli->arena, config));
}

/* The hook could tell nobody of this, since it would have nowhere to write its report. */
static int check_store(const struct config *config, struct error *error)
{
    SCOPED_FD store = store_open(config->report_dir, (mode_t)config->report_mode, error);

    if (store < 0)
        return fail_within(error, "\"report_dir\" cannot be used");
    return faccessat(store, ".", W_OK, 0) < 0
               ? fail_errno(error, "\"report_dir\" cannot be used: %s", config->report_dir)
               : 0;
}

int own_hook_open(struct cli *cli, const struct profile *profile, struct own_hook *hook)
{
    hook->call.path = hook_path(cli->arena, &cli->error);
    if (!hook->call.path || check_store(&cli->config, &cli->error) < 0)
        return -1;
    /* No job has this series, since those are times. With a series, no annotation can choose another profile. */
    hook->series =
        arena_printf(cli->arena, UNCOLLECTED_SERIES "%llu-%d", (unsigned long long)clock_ns(CLOCK_REALTIME), getpid());
    add_argument(cli, hook, "--series", hook->series);
    add_argument(cli, hook, "--profile", profile->name);
    configure(cli, hook, profile);
    return 0;
}

void own_hook_close(struct own_hook *hook)
{
    fd_close(&hook->attribution);
}
