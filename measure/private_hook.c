#include "measure/private_hook.h"

#include "base/clock.h"
#include "measure/private_attribution.h"
#include "query/live.h"
#include "run/sweep.h"
#include "store/codec.h"
#include "store/store.h"

#include <unistd.h>

/* A report may be dated a little before its launch: by the clock ticks of its process, or after a step of the clock. */
#define CLOCK_ALLOWANCE (5 * SECOND)

static void add_argument(struct private_hook *hook, const char *name, const char *value)
{
    *PUSH(hook->arena, &hook->call.arguments) = name;
    *PUSH(hook->arena, &hook->call.arguments) = value;
}

/* The user's own configuration, with just this profile. */
static void configure(struct context *context, struct private_hook *hook, const struct profile *profile,
                      bool wants_attribution)
{
    struct config *config = &hook->config;

    *config = *context->config;
    config->profiles = (profile_list){0};
    *PUSH(context->arena, &config->profiles) = *profile;
    if (config->backend == BACKEND_SHARED)
        config->backend = BACKEND_AUTO;
    if (config->attribution == CHOICE_YES || wants_attribution) {
        hook->attribution = private_attribution_load(context, config);
        add_argument(hook, "--attribution-dir", config->attribution_dir);
    }
    /* Every repeat runs, with the same events, and no report is removed meanwhile. */
    config->strict = false;
    config->allow_annotation_events = false;
    config->max_reports = 0;
    config->max_report_age_ns = 0;
    add_argument(hook, "--config-json", config_encode(context->arena, config));
}

/* Checked here because the hook could not report this problem: it would have nowhere to write. */
static int check_store(const struct config *config, struct error *error)
{
    SCOPED_FD store = store_open(config->report_dir, (mode_t)config->report_mode, error);

    if (store < 0)
        return fail_within(error, "\"report_dir\" cannot be used");
    return faccessat(store, ".", W_OK, 0) < 0
               ? fail_errno(error, "\"report_dir\" cannot be used: %s", config->report_dir)
               : 0;
}

int private_hook_open(struct context *context, const struct profile *profile, bool wants_attribution,
                      struct private_hook *hook)
{
    hook->arena = context->arena;
    hook->call.path = hook_path(context->arena, context->error);
    if (!hook->call.path || check_store(context->config, context->error) < 0)
        return -1;
    /* A job's series is a time, and so never equals this. With a series, annotations cannot change the profile. */
    hook->series = arena_printf(context->arena, UNCOLLECTED_SERIES "%llu-%d",
                                (unsigned long long)clock_ns(CLOCK_REALTIME), getpid());
    add_argument(hook, "--series", hook->series);
    add_argument(hook, "--profile", profile->name);
    configure(context, hook, profile, wants_attribution);
    return 0;
}

void private_hook_begin_launch(struct private_hook *hook, struct arena *arena)
{
    hook->launched = clock_ns(CLOCK_REALTIME);
    hook->container_id = NULL;
    run_list(arena, hook->config.run_dir, &hook->earlier_names, &(struct error){0});
    SORT(hook->earlier_names, compare_strings);
}

static bool is_of_launch(struct private_hook *hook, const struct report *report)
{
    if (!same(report->series, hook->series) || strings_contain(hook->run_ids, report->run_id))
        return false;
    hook->container_id = hook->container_id ?: arena_strdup(hook->arena, report->container.id);
    return true;
}

static report_list read_live(struct private_hook *hook, struct arena *arena, uint64_t timeout_ns)
{
    const strings earlier = hook->earlier_names;
    strings names, new_names = {0};
    report_list all = {0}, own = {0};
    struct error error;

    run_list(arena, hook->config.run_dir, &names, &error);
    each (name, names)
        if (!earlier.count || !bsearch(name, earlier.items, earlier.count, sizeof *name, compare_strings))
            *PUSH(arena, &new_names) = *name;
    live_reports(arena, &hook->config,
                 (struct live_options){{.container_id = hook->container_id}, timeout_ns, .listed = &new_names}, &all,
                 &error);
    each (report, all)
        if (is_of_launch(hook, report))
            *PUSH(arena, &own) = *report;
    return own;
}

report_list private_hook_live_runs(struct private_hook *hook, struct arena *arena, uint64_t timeout_ns)
{
    /* The container is found first, so that no other container's keeper is disturbed. */
    if (!hook->container_id && !read_live(hook, arena, 0).count)
        return (report_list){0};
    return read_live(hook, arena, timeout_ns);
}

struct store_search {
    struct private_hook *hook;
    int store;
    const char *first_name; /* files that sort before this are older than the launch */
    struct collection collection;
};

static void take_if_of_launch(void *context, const char *name, bool is_directory)
{
    SCOPED_ARENA(scratch);
    struct store_search *search = context;
    struct store_key key;
    struct report report;

    if (is_directory || strcmp(name, search->first_name) < 0 || !store_parse_name(name, &key))
        return;
    if (report_load(&scratch, search->store, name, &report, &(struct error){0}) == 0 &&
        is_of_launch(search->hook, &report))
        collect_report(&search->collection, &scratch, &report);
}

/* Reads run_dir first, because a run moves from there to the store. */
report_list private_hook_collect(struct private_hook *hook)
{
    struct arena *arena = hook->arena;
    report_list waiting = private_hook_live_runs(hook, arena, 0), ended = {0};
    SCOPED_FD store = dir_open(AT_FDCWD, hook->config.report_dir);
    struct store_search search = {hook, store, store_time(arena, excess(hook->launched, CLOCK_ALLOWANCE)),
                                  *COLLECTION(&ended, 0, arena)};

    dir_each(store, ".", take_if_of_launch, &search);
    each (report, ended)
        *PUSH(arena, &hook->run_ids) = report->run_id;
    each (report, waiting) {
        if (report->outcome == OUTCOME_RUNNING || strings_contain(hook->run_ids, report->run_id))
            continue;
        *PUSH(arena, &ended) = *report;
        *PUSH(arena, &hook->run_ids) = report->run_id;
    }
    SORT(ended, compare_starts);
    /* A keeper without Landlock cannot remove its emptied directory, and Docker sends no poststop. */
    if (hook->container_id && !waiting.count)
        sweep_finish(&hook->config, hook->container_id, NULL, &(struct sweep){0}, &(struct error){0});
    return ended;
}
