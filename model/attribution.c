#include "model/attribution.h"

#include "base/text.h"

static const char *const behind_names[] = {"container", "self", "host", "limit"};

const char *behind_name(enum behind behind)
{
    return behind_names[behind];
}

bool behind_parse(const char *name, enum behind *behind)
{
    for (size_t i = 0; i < LENGTH(behind_names); i++) {
        if (same(name, behind_names[i])) {
            *behind = (enum behind)i;
            return true;
        }
    }
    return false;
}

void attribution_add_command(struct arena *arena, struct attribution *attribution, struct command_time command)
{
    if (!command.cpu_ns)
        return;
    each (known, attribution->commands) {
        if (same(known->name, command.name)) {
            known->cpu_ns += command.cpu_ns;
            return;
        }
    }
    command.name = arena_strdup(arena, command.name);
    *PUSH(arena, &attribution->commands) = command;
}

void attribution_add_wait(struct arena *arena, struct attribution *attribution, struct cpu_wait wait)
{
    if (!wait.wait_ns)
        return;
    each (known, attribution->waits) {
        if (known->behind == wait.behind && same(known->id, wait.id)) {
            known->wait_ns += wait.wait_ns;
            known->name = known->name ?: arena_strdup(arena, wait.name);
            return;
        }
    }
    wait.id = arena_strdup(arena, wait.id);
    wait.name = arena_strdup(arena, wait.name);
    *PUSH(arena, &attribution->waits) = wait;
}

static int compare_commands(const void *left, const void *right)
{
    const struct command_time *a = left, *b = right;

    return ORDER(same(a->name, OTHER_COMMANDS), same(b->name, OTHER_COMMANDS)) ?: ORDER(b->cpu_ns, a->cpu_ns);
}

static int compare_waits(const void *left, const void *right)
{
    const struct cpu_wait *a = left, *b = right;

    return ORDER(b->wait_ns, a->wait_ns);
}

void attribution_rank(struct arena *arena, struct attribution *attribution)
{
    struct attribution all = *attribution;
    size_t neighbours = 0;

    SORT(all.commands, compare_commands);
    SORT(all.waits, compare_waits);
    *attribution = (struct attribution){all.is_wanted, all.status, .reason = all.reason};
    each (command, all.commands) {
        if (attribution->commands.count >= MOST_COMMANDS)
            command->name = OTHER_COMMANDS;
        attribution_add_command(arena, attribution, *command);
    }
    each (wait, all.waits) {
        if (wait->id && ++neighbours > MOST_NEIGHBOURS)
            wait->id = wait->name = NULL;
        attribution_add_wait(arena, attribution, *wait);
    }
    SORT(attribution->waits, compare_waits);
}
