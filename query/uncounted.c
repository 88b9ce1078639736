#include "query/uncounted.h"

#include "engine/nri_state.h"
#include "run/directory.h"

static bool has_run(strings runs, const struct running_container *running)
{
    SCOPED_ARENA(scratch);
    const char *prefix = run_prefix(&scratch, running->state.id);

    each (name, runs)
        if (starts_with(*name, prefix))
            return true;
    return false;
}

bool running_is_counted(const struct config *config, const struct running_container *running)
{
    SCOPED_ARENA(scratch);
    strings runs = {0};

    run_list(&scratch, config->run_dir, &runs, &(struct error){0});
    return has_run(runs, running);
}

bool running_is_opted_out(const struct running_container *running)
{
    SCOPED_ARENA(scratch);

    return same(oci_profile(&scratch, &running->state, running->identity.container.name), "off");
}

running_list uncounted_containers(struct arena *arena, const struct config *config)
{
    running_list all = running_containers(arena), uncounted = {0};
    strings runs = {0};
    bool has_plugin = nri_plugin_is_connected(config);

    run_list(arena, config->run_dir, &runs, &(struct error){0});
    each (running, all) {
        /* The plugin adopts by itself all that it is meant to count. */
        bool is_left_out = running_is_opted_out(running) || (has_plugin && running->identity.container.pod.uid);

        if (!has_run(runs, running) && !is_left_out)
            *PUSH(arena, &uncounted) = *running;
    }
    return uncounted;
}

const char *uncounted_shown(struct arena *arena, running_list uncounted)
{
    enum { MOST_NAMED = 3 };
    strings names = {0};

    for (size_t i = 0; i < MIN(uncounted.count, MOST_NAMED); i++)
        *PUSH(arena, &names) = container_path(arena, &uncounted.items[i].identity.container);
    if (!names.count)
        return NULL;
    return arena_printf(arena, "%zu running container%s not counted (%s%s)", uncounted.count,
                        uncounted.count == 1 ? " is" : "s are", join(arena, names, ", "),
                        uncounted.count > MOST_NAMED ? ", ..." : "");
}
