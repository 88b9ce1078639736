#include "bpf/attribution_maps.h"

#include "base/file.h"
#include "bpf/pins.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bool attribution_open(struct attribution_maps *maps, const char *bpf_dir)
{
    *maps = (struct attribution_maps)ATTRIBUTION_CLOSED;
    /* Without its program the maps would still open, and read zero. */
    if (!pin_exists(bpf_dir, ATTRIBUTION_PIN("on_switch")))
        return false;

    SCOPED_FD info = pin_open(bpf_dir, ATTRIBUTION_PIN("info"));
    if (info < 0 || !map_lookup(info, &(uint32_t){0}, &maps->info))
        return false;
    maps->accounts = pin_open(bpf_dir, ATTRIBUTION_PIN("accounts"));
    maps->names = pin_open(bpf_dir, ATTRIBUTION_PIN("names"));
    maps->flush = pin_open(bpf_dir, ATTRIBUTION_PIN("flush"));
    maps->histories = pin_open(bpf_dir, ATTRIBUTION_PIN("histories"));
    if (maps->accounts >= 0 && maps->names >= 0 && maps->flush >= 0 && maps->histories >= 0)
        return true;
    attribution_close(maps);
    return false;
}

void attribution_close(struct attribution_maps *maps)
{
    fd_close(&maps->accounts);
    fd_close(&maps->names);
    fd_close(&maps->flush);
    fd_close(&maps->histories);
}

bool attribution_is_loaded(const char *bpf_dir)
{
    CLEANUP(attribution_close) struct attribution_maps maps;

    return attribution_open(&maps, bpf_dir);
}

bool attribution_is_in_use(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    CLEANUP(attribution_close) struct attribution_maps maps;

    return attribution_open(&maps, bpf_dir) && map_list(&scratch, maps.accounts, sizeof(uint64_t), 1).count;
}

strings attribution_pins(struct arena *arena, const char *bpf_dir)
{
    strings all = sys_list(arena, NULL, "%s/" SHARED_LAYOUT, bpf_dir), own = {0};

    each (pin, all)
        if (starts_with(*pin, ATTRIBUTION_PIN("")))
            *PUSH(arena, &own) = *pin;
    return own;
}

void attribution_unload(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    strings pins = attribution_pins(&scratch, bpf_dir);

    unlink(pin_path(&scratch, bpf_dir, ATTRIBUTION_PIN("info")));
    each (pin, pins)
        unlink(pin_path(&scratch, bpf_dir, *pin));
}

/* Runs the flush program on each CPU where the cgroup may be running; or with 0, where any attributed cgroup is. */
static bool flush_for(const struct attribution_maps *maps, uint64_t cgroup_id)
{
    /* This run makes every CPU look up a cgroup's identity again. */
    if (cgroup_id && run_here(maps->flush, NULL, 0) < 0)
        return false;
    for (uint32_t cpu = 0; cpu < maps->info.possible_cpus; cpu++) {
        struct cpu_history history;
        bool is_concerned = true;

        if (map_lookup(maps->histories, &cpu, &history))
            is_concerned = cgroup_id ? cgroup_may_be_within(history.cgroup_id, cgroup_id) : history.account_id;
        if (is_concerned && !run_if_online(maps->flush, cpu))
            return false;
    }
    return true;
}

bool attribution_flush(const struct attribution_maps *maps)
{
    return flush_for(maps, 0);
}

void attribution_name(const struct attribution_maps *maps, uint64_t cgroup_id, const struct container *container)
{
    struct attribution_name entry = {0};

    if (container) {
        snprintf(entry.id, sizeof entry.id, "%s", container->id);
        snprintf(entry.name, sizeof entry.name, "%s", container->name ?: "");
    }
    map_replace(maps->names, &cgroup_id, &entry);
}

bool attribution_register(const struct attribution_maps *maps, uint64_t cgroup_id, const struct shared_run *owner)
{
    const struct attribution_entry account = {.owner = *owner};

    return map_replace(maps->accounts, &cgroup_id, &account) && flush_for(maps, cgroup_id);
}

bool attribution_lookup(const struct attribution_maps *maps, struct shared_run_id run,
                        struct attribution_entry *account)
{
    if (!map_lookup(maps->accounts, &run.cgroup_id, account))
        return false;
    errno = ENOENT;
    return account->owner.token == run.token;
}

void attribution_unregister(const struct attribution_maps *maps, uint64_t cgroup_id, uint64_t token)
{
    struct attribution_entry account;

    if (attribution_lookup(maps, (struct shared_run_id){cgroup_id, token}, &account) &&
        map_delete(maps->accounts, &cgroup_id))
        run_here(maps->flush, NULL, 0);
}
