#include "measure/own_hook.h"

#include "base/clock.h"
#include "measure/own_attribution.h"
#include "store/store.h"

#include <unistd.h>

static void add_argument(struct context *context, struct own_hook *hook, const char *name, const char *value)
{
    *PUSH(context->arena, &hook->call.arguments) = name;
    *PUSH(context->arena, &hook->call.arguments) = value;
}

/* The user's own configuration, with just this profile. */
static void configure(struct context *context, struct own_hook *hook, const struct profile *profile,
                      bool wants_attribution)
{
    struct config *config = &hook->config;

    *config = *context->config;
    config->profiles = (profile_list){0};
    *PUSH(context->arena, &config->profiles) = *profile;
    if (config->backend == BACKEND_SHARED)
        config->backend = BACKEND_AUTO;
    if (config->attribution || wants_attribution) {
        hook->attribution = own_attribution_load(context, config);
        add_argument(context, hook, "--attribution-dir", config->attribution_dir);
    }
    /* Every repeat runs, with the same events, and no report is removed meanwhile. */
    config->strict = false;
    config->allow_annotation_events = false;
    config->max_reports = 0;
    config->max_report_age_ns = 0;
    add_argument(context, hook, "--config-json", config_encode(context->arena, config));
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

int own_hook_open(struct context *context, const struct profile *profile, bool wants_attribution, struct own_hook *hook)
{
    hook->call.path = hook_path(context->arena, context->error);
    if (!hook->call.path || check_store(context->config, context->error) < 0)
        return -1;
    /* No job has this series, since those are times. With a series, no annotation can choose another profile. */
    hook->series = arena_printf(context->arena, UNCOLLECTED_SERIES "%llu-%d",
                                (unsigned long long)clock_ns(CLOCK_REALTIME), getpid());
    add_argument(context, hook, "--series", hook->series);
    add_argument(context, hook, "--profile", profile->name);
    configure(context, hook, profile, wants_attribution);
    return 0;
}

void own_hook_close(struct own_hook *hook)
{
    fd_close(&hook->attribution);
}
