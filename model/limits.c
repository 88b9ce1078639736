#include "model/limits.h"

#include "base/json_fields.h"
#include "base/units.h"

static const struct json_field fields[] = {
    FIELD(limits, "cpus", cpus, OR_NULL),
    FIELD(limits, "memory_bytes", memory_bytes, OR_NULL),
    FIELD(limits, "pids", pids, OR_NULL),
    FIELD(limits, "parent_cpus", parent_cpus, IF_SET),
    FIELD(limits, "inner_cpus", inner_cpus, IF_SET),
    FIELD(limits, "inner_memory_bytes", inner_memory_bytes, IF_SET),
    FIELD(limits, "inner_pids", inner_pids, IF_SET),
    FIELD(limits, "parent_throttled_most", parent_throttled_most, IF_SET),
    FIELD(limits, "have_changed", have_changed, IF_SET),
    FIELD(limits, "cpus_inherited", cpus_inherited, IF_SET),
    FIELD(limits, "memory_inherited", memory_inherited, IF_SET),
    FIELD(limits, "pids_inherited", pids_inherited, IF_SET),
    FIELD(limits, "parent_memory_reached", parent_memory_reached, IF_SET),
    FIELD(limits, "hung_at_memory_limit", hung_at_memory_limit, IF_SET),
    {0},
};

void limits_put(struct json_writer *writer, const char *key, const struct limits *limits)
{
    if (limits->are_known)
        put_struct(writer, key, fields, limits);
    else
        put_null(writer, key);
}

struct limits limits_get(const struct json *object)
{
    struct limits limits = {.are_known = json_is(object, JSON_OBJECT)};

    get_fields(NULL, object, fields, &limits);
    return limits;
}

const char *limits_shown(struct arena *arena, const struct limits *limits)
{
    strings parts = {0};

    if (limits->cpus > 0)
        *PUSH(arena, &parts) =
            arena_printf(arena, "%.3g CPUs%s", limits->cpus, limits->cpus_inherited ? " (its parent's)" : "");
    if (limits->parent_cpus > 0 && !limits->cpus_inherited && limits->parent_cpus != limits->cpus)
        *PUSH(arena, &parts) = arena_printf(arena, "%.3g CPUs (its parent's)", limits->parent_cpus);
    if (limits->memory_bytes)
        *PUSH(arena, &parts) = arena_printf(arena, "%s of memory%s", bytes_format(arena, (double)limits->memory_bytes),
                                            limits->memory_inherited ? " (its parent's)" : "");
    if (limits->pids)
        *PUSH(arena, &parts) = arena_printf(arena, "%s pids%s", number_grouped(arena, limits->pids),
                                            limits->pids_inherited ? " (its parent's)" : "");
    if (limits->inner_cpus > 0)
        *PUSH(arena, &parts) = arena_printf(arena, "%.3g CPUs (inside it)", limits->inner_cpus);
    if (limits->inner_memory_bytes)
        *PUSH(arena, &parts) =
            arena_printf(arena, "%s of memory (inside it)", bytes_format(arena, (double)limits->inner_memory_bytes));
    if (limits->inner_pids)
        *PUSH(arena, &parts) = arena_printf(arena, "%s pids (inside it)", number_grouped(arena, limits->inner_pids));
    if (limits->have_changed)
        *PUSH(arena, &parts) = "after a change during the run";
    return parts.count ? join(arena, parts, ", ") : NULL;
}

static const struct json_field request_fields[] = {
    FIELD(requests, "cpus", cpus, OR_NULL),
    FIELD(requests, "memory_bytes", memory_bytes, OR_NULL),
    FIELD(requests, "memory_is_estimate", memory_is_estimate, IF_SET),
    {0},
};

void requests_put(struct json_writer *writer, const struct requests *requests)
{
    if (requests->are_known)
        put_struct(writer, "requests", request_fields, requests);
}

struct requests requests_get(const struct json *report)
{
    const struct json *object = json_get(report, "requests");
    struct requests requests = {.are_known = json_is(object, JSON_OBJECT)};

    get_fields(NULL, object, request_fields, &requests);
    return requests;
}

const char *requests_shown(struct arena *arena, const struct requests *requests)
{
    strings parts = {0};

    if (requests->cpus > 0)
        *PUSH(arena, &parts) = arena_printf(arena, "%.3g CPUs", requests->cpus);
    if (requests->memory_bytes)
        *PUSH(arena, &parts) = arena_printf(arena, "%s%s of memory", requests->memory_is_estimate ? "~" : "",
                                            bytes_format(arena, (double)requests->memory_bytes));
    return parts.count ? join(arena, parts, ", ") : NULL;
}
