#include "oci/requests.h"

#include "base/file.h"
#include "base/json.h"

/* The kubelet's numbers. */
enum { LEAST_BURSTABLE_SCORE = 3, MOST_BURSTABLE_SCORE = 999 };

struct spec_resources spec_resources_load(const char *bundle)
{
    SCOPED_ARENA(scratch);
    const struct json *spec = NULL;

    if (!bundle ||
        json_load(&scratch, AT_FDCWD, arena_printf(&scratch, "%s/config.json", bundle), &spec, &(struct error){0}) < 0)
        return (struct spec_resources){0};

    const struct json *resources = json_get(json_get(spec, "linux"), "resources");
    return (struct spec_resources){true, json_get_u64(json_get(resources, "cpu"), "shares"),
                                   json_get_u64(json_get(resources, "memory"), "reservation"),
                                   json_get_u64(json_get(spec, "process"), "oomScoreAdj")};
}

/* The kubelet has rounded down, from whole millicpus. */
static double cpus_of_shares(uint64_t shares)
{
    uint64_t millicpus = (MIN(shares, UINT32_MAX) * 1000 + SHARES_OF_A_CPU - 1) / SHARES_OF_A_CPU;

    return shares <= LEAST_SHARES ? 0 : (double)millicpus / 1000;
}

struct requests requests_of_spec(struct spec_resources spec)
{
    return (struct requests){spec.are_known, cpus_of_shares(spec.cpu_shares), spec.memory_reservation, false};
}

/*
 * The kubelet gives a burstable container the score 1000 - 1000 * request / node memory. Of the requests that fit the
 * score, this takes the limit, or else the one that is a multiple of the highest power of two.
 */
static uint64_t memory_of_score(uint64_t score, uint64_t memory_limit, uint64_t node_memory)
{
    uint64_t least = node_memory / 1000 * (1000 - score), beyond = least + node_memory / 1000, step = UINT64_C(1) << 62;

    if (memory_limit && memory_limit < beyond)
        return memory_limit;
    while (step > 1 && (beyond - 1) / step * step < least)
        step /= 2;
    return (beyond - 1) / step * step;
}

struct requests requests_of_pod(struct spec_resources spec, const char *cgroup_path, uint64_t memory_limit,
                                uint64_t node_memory)
{
    struct requests requests = {spec.are_known, .cpus = cpus_of_shares(spec.cpu_shares)};
    bool is_burstable = strstr(cgroup_path, "burstable");

    if (is_burstable && spec.oom_score_adj > LEAST_BURSTABLE_SCORE && spec.oom_score_adj < MOST_BURSTABLE_SCORE)
        requests.memory_bytes = memory_of_score(spec.oom_score_adj, memory_limit, node_memory);
    else if (!is_burstable && !strstr(cgroup_path, "besteffort") && strstr(cgroup_path, "kubepods"))
        requests.memory_bytes = memory_limit;
    requests.memory_is_estimate = is_burstable;
    return requests;
}
