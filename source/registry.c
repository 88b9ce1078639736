#include "source/registry.h"

/* A user may not use the shared backend's maps, so a rootless one starts at the second. */
static const struct source_type *const by_preference[] = {&shared_source, &cgroup_source, &task_source, NULL};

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

static void collect_for(const struct source_type *const *types, const struct config *config,
                        abandoned_test *is_abandoned, void *context)
{
    for (const struct source_type *const *type = types; *type; type++)
        if ((*type)->collect)
            (*type)->collect(config, is_abandoned, context);
}

void sources_collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    collect_for(by_preference, config, is_abandoned, context);
    collect_for(extra_sources, config, is_abandoned, context);
}

token_list backends_list_occupied(struct arena *arena, const struct config *config)
{
    token_list tokens = {0};

    for (const struct source_type *const *type = by_preference; *type; type++)
        if ((*type)->list_occupied)
            (*type)->list_occupied(arena, config, &tokens);
    return tokens;
}
