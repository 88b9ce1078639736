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
    const struct attribution_account account = {.owner = *owner};

    return map_replace(maps->accounts, &cgroup_id, &account) && flush_for(maps, cgroup_id);
}

static bool look_up(const struct attribution_maps *maps, struct shared_tie run, struct attribution_account *account)
{
    if (!map_lookup(maps->accounts, &run.cgroup_id, account))
        return false;
    errno = ENOENT;
    return account->owner.token == run.token;
}

void attribution_unregister(const struct attribution_maps *maps, uint64_t cgroup_id, uint64_t token)
{
    struct attribution_account account;

    if (look_up(maps, (struct shared_tie){cgroup_id, token}, &account))
        map_delete(maps->accounts, &cgroup_id);
}

/* Whether what was dropped is over a hundredth of the table's time, and so may be missed by one of its names. */
static bool has_dropped_much(const struct attribution_table *table)
{
    uint64_t kept_ns = 0;

    for (size_t i = 0; i < ATTRIBUTION_SLOTS; i++)
        kept_ns += table->slots[i].ns;
    return table->dropped_ns > kept_ns / 100;
}

static void add_commands(struct arena *arena, const struct attribution_table *table, struct attribution *attribution)
{
    for (const struct attribution_slot *slot = table->slots; slot < table->slots + ATTRIBUTION_SLOTS; slot++) {
        char name[sizeof slot->key + 1] = "";

        memcpy(name, slot->key, sizeof slot->key);
        attribution_add_command(arena, attribution, (struct command_time){name, slot->ns});
    }
    attribution_add_command(arena, attribution, (struct command_time){OTHER_COMMANDS, table->dropped_ns});
}

static void add_neighbour(struct arena *arena, int names, const struct attribution_slot *slot,
                          struct attribution *attribution)
{
    struct attribution_name entry = {0};

    if (slot->ns && names >= 0)
        map_lookup(names, &slot->key[0], &entry);
    entry.id[sizeof entry.id - 1] = entry.name[sizeof entry.name - 1] = '\0';
    attribution_add_wait(
        arena, attribution,
        (struct cpu_wait){BEHIND_CONTAINER, *entry.id ? entry.id : NULL, *entry.name ? entry.name : NULL, slot->ns});
}

static const char *why_incomplete(const struct attribution_account *account)
{
    if (account->holds_another)
        return "a container inside this one has its own report, and is left out";
    if (has_dropped_much(&account->commands))
        return "there were too many commands to keep apart: some of each one's time may be among the others";
    if (has_dropped_much(&account->neighbours))
        return "there were too many neighbours to keep apart: some of each one's share may be among the others";
    return NULL;
}

bool attribution_read(struct arena *arena, const struct attribution_maps *maps, struct shared_tie run,
                      bool names_neighbours, struct attribution *attribution)
{
    struct attribution_account account;

    if (!look_up(maps, run, &account))
        return false;

    const struct cpu_wait waits[] = {
        {BEHIND_SELF, .wait_ns = account.self_ns},
        {BEHIND_HOST, .wait_ns = account.host_ns},
        {BEHIND_LIMIT, .wait_ns = account.limit_ns},
        {BEHIND_CONTAINER, .wait_ns = account.unknown_containers_ns + account.neighbours.dropped_ns},
    };
    *attribution = (struct attribution){.is_wanted = true, .reason = why_incomplete(&account)};
    attribution->status = attribution->reason ? STATUS_INCOMPLETE : STATUS_COUNTED;
    add_commands(arena, &account.commands, attribution);
    for (size_t i = 0; i < LENGTH(waits); i++)
        attribution_add_wait(arena, attribution, waits[i]);
    for (size_t i = 0; i < ATTRIBUTION_SLOTS; i++)
        add_neighbour(arena, names_neighbours ? maps->names : -1, &account.neighbours.slots[i], attribution);
    attribution_rank(arena, attribution);
    return true;
}
