#include "model/attribution.h"

static bool names_no_container(const struct table_row *wait)
{
    return !wait->cells[WAIT_ID];
}

static const char *wait_label(struct arena *arena, const struct table_row *wait)
{
    const char *behind = wait->cells[WAIT_BEHIND];

    if (wait->cells[WAIT_NAME])
        return arena_printf(arena, "container %s", wait->cells[WAIT_NAME]);
    if (wait->cells[WAIT_ID])
        return arena_printf(arena, "container %.12s", wait->cells[WAIT_ID]);
    if (same(behind, BEHIND_SELF))
        return "its own threads";
    if (same(behind, BEHIND_HOST))
        return "the host";
    if (same(behind, BEHIND_CONTAINER))
        return "other containers";
    return same(behind, BEHIND_LIMIT) ? "its CPU limit" : behind ?: "";
}

const struct table_type commands_table = {
    .name = "commands",
    .row_name = "command",
    .title = "CPU time by command",
    .columns = {"name"},
    .value_name = "cpu_ns",
    .unit = "ns",
    .most_rows = 10,
    .rest = "(all other commands)", /* longer than the kernel lets a command's name be */
    .feature = "attribution",
};

const struct table_type waits_table = {
    .name = "waits",
    .row_name = "wait",
    .title = "Waited for a CPU behind",
    .columns = {"behind", "id", "name"},
    .value_name = "wait_ns",
    .unit = "ns",
    .most_rows = 16,
    .key_count = 2,
    .rest = BEHIND_CONTAINER,
    .feature = "attribution",
    .is_category = names_no_container,
    .label = wait_label,
};

bool wait_is_behind_others(const struct table_row *wait)
{
    return same(wait->cells[WAIT_BEHIND], BEHIND_CONTAINER) || same(wait->cells[WAIT_BEHIND], BEHIND_HOST);
}
