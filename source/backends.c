#include "source/backends.h"

/* A user may not use the shared backend's maps, so a rootless one starts at the second. */
static const struct source_type *const by_preference[] = {&shared_source, &cgroup_source, &task_source, NULL};

static const struct source_type *const companions[] = {&totals_source, &exit_source, &attribution_source, NULL};

const struct source_type *const *backends_to_try(const struct config *config)
{
    static const struct source_type *const only[][2] = {
        [BACKEND_CGROUP] = {&cgroup_source}, [BACKEND_SHARED] = {&shared_source}, [BACKEND_TASK] = {&task_source}};

    if (config->backend != BACKEND_AUTO)
        return only[config->backend];
    return config->rootless ? &by_preference[1] : by_preference;
}

const struct source_type *backend_find(const char *name)
{
    const struct source_type *const *type = by_preference;

    while (*type && !same((*type)->name, name))
        type++;
    return *type;
}

const struct source_type *backend_in_process(const struct cgroup *cgroup)
{
    return cgroup->directory ? &cgroup_source : &machine_source;
}

void companions_attach(source_list *sources, const struct source_target *target)
{
    const struct source backend = sources->items[0];
    struct source_target beside_backend = *target;
    struct error error;

    beside_backend.backend = &backend;
    /* They were opened on the way here, and a keeper is to hold no map that it does not use. */
    if (backend.type->needs_keeper)
        source_cache_close_loads(backend.cache);
    for (const struct source_type *const *type = companions; *type; type++) {
        struct source source = source_new(*type, backend.arena, backend.cache);

        if ((*type)->attach(&source, &beside_backend, &error) == ATTACH_OK)
            *PUSH(backend.arena, sources) = source;
    }
}

/* Each has saved one member under its own name, unless the run is an earlier release's. */
int companions_restore(source_list *sources, const struct source_target *target, const struct json *state,
                       struct error *error)
{
    const struct source backend = sources->items[0];

    for (const struct source_type *const *type = companions; *type; type++) {
        const struct json *saved = json_get(state, (*type)->name);
        struct source source = source_new(*type, backend.arena, backend.cache);

        if (!saved || !(*type)->restore)
            continue;
        if ((*type)->restore(&source, target, saved, 0, error) < 0)
            return -1;
        *PUSH(backend.arena, sources) = source;
    }
    return 0;
}

static void collect_for(const struct source_type *const *types, const struct config *config,
                        abandoned_test *is_abandoned, void *context)
{
    for (const struct source_type *const *type = types; *type; type++)
        if ((*type)->collect)
            (*type)->collect(config, is_abandoned, context);
}

void backends_collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    collect_for(by_preference, config, is_abandoned, context);
    collect_for(companions, config, is_abandoned, context);
}

token_list backends_list_occupied(struct arena *arena, const struct config *config)
{
    token_list tokens = {0};

    for (const struct source_type *const *type = by_preference; *type; type++)
        if ((*type)->list_occupied)
            (*type)->list_occupied(arena, config, &tokens);
    return tokens;
}
