#include "cgroup/limits.h"

#include "base/clock.h"

#include <string.h>

const struct limit_type limit_types[LIMIT_KINDS] = {
    [LIMIT_CPU] = {CONTROLLER_CPU, FILE_CPU_LIMIT, FILE_BIT(V1_CPU_PERIOD), FILE_BIT(THROTTLING)},
    [LIMIT_MEMORY] = {CONTROLLER_MEMORY, FILE_MEMORY_LIMIT, 0,
                      FILE_BIT(MEMORY_LOCAL_EVENTS) | FILE_BIT(V1_MEMORY_FAILURES) | FILE_BIT(V1_SWAP_FAILURES)},
    [LIMIT_PIDS] = {CONTROLLER_PIDS, FILE_PIDS_LIMIT, 0, FILE_BIT(PIDS_EVENTS) | FILE_BIT(PIDS_LOCAL_EVENTS)},
};

unsigned limit_files(enum limit_kind kind)
{
    return 1U << limit_types[kind].file | limit_types[kind].more_files;
}

/* v1 writes "no limit" as -1, or as nearly 2^63; v2 as "max". All give 0. */
static uint64_t parse_limit(const char *text)
{
    long long limit = strtoll(text, NULL, 10);

    return limit > 0 && limit < INT64_MAX / 2 ? (uint64_t)limit : 0;
}

struct limit limit_read(const struct cgroup_files *files, enum limit_kind kind)
{
    file_contents contents;

    if (cgroup_file_read(files, limit_types[kind].file, contents) == FILE_GONE)
        return (struct limit){0};

    double value = (double)parse_limit(contents);
    if (kind != LIMIT_CPU || value == 0)
        return (struct limit){true, .value = value};
    /* v2 has the period behind the quota. */
    if (!strchr(contents, ' ') && cgroup_file_read(files, FILE_V1_CPU_PERIOD, contents) == FILE_GONE)
        return (struct limit){0};

    uint64_t period_us = parse_limit(strchr(contents, ' ') ?: contents);
    return (struct limit){true, period_us ? value / (double)period_us : 0, period_us * MICROSECOND};
}

bool throttling_parse(const char *contents, uint64_t *throttled_ns)
{
    if (!keyed_number(contents, "throttled_usec", throttled_ns))
        return keyed_number(contents, "throttled_time", throttled_ns);
    *throttled_ns *= MICROSECOND;
    return true;
}

bool limit_hits(const struct cgroup_files *files, enum limit_kind kind, uint64_t *hits)
{
    bool has_local_events = files->open_results[FILE_PIDS_LOCAL_EVENTS] == FILE_READ;
    file_contents contents;

    *hits = 0;
    for (enum cgroup_file file = 0; file < FILE_COUNT; file++) {
        uint64_t number = 0;

        if (!(limit_types[kind].hit_files & 1U << file) || (file == FILE_PIDS_EVENTS && has_local_events))
            continue;
        if (cgroup_file_read(files, file, contents) == FILE_GONE)
            return false;
        if (file == FILE_THROTTLING)
            throttling_parse(contents, &number);
        else if (!keyed_number(contents, "max", &number))
            number = strtoull(contents, NULL, 10);
        *hits += number;
    }
    return true;
}

/* The kernel notices a spent quota only at a tick, and takes the overrun out of later periods. */
uint64_t limit_longest_stall_ns(struct limit cpus)
{
    const double usual_tick_ns = 4.0 * MILLISECOND;

    return cpus.value > 0 ? cpus.period_ns + count_round(usual_tick_ns / cpus.value) : 0;
}

bool oom_control_tells_of_hang(const char *contents)
{
    uint64_t is_disabled = 0, is_under_oom = 0;

    keyed_number(contents, "oom_kill_disable", &is_disabled);
    keyed_number(contents, "under_oom", &is_under_oom);
    return is_disabled && is_under_oom;
}
