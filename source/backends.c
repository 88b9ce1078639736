#include "source/backends.h"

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

const struct source_type *backend_in_process(const struct cgroup *cgroup)
{
    return cgroup->directory ? &cgroup_source : &machine_source;
}

void backends_collect(const struct config *config, abandoned_test *is_abandoned, void *context)
{
    for (const struct source_type *const *type = by_preference; *type; type++)
        if ((*type)->collect)
            (*type)->collect(config, is_abandoned, context);
}
