/*
 * The peak of the memory that cannot be dropped. The kernel keeps a peak only of all memory, page cache included, so
 * this one is estimated from samples. BPF programs include this too.
 */
#pragma once

#include <linux/types.h>

/* In bytes. */
struct memory_sample {
    __u64 anon;      /* on the kernel's lists of anonymous and of unevictable pages, which hold shared memory too */
    __u64 usage;     /* all that is charged to the cgroup */
    __u64 watermark; /* the kernel's peak of `usage`; 0 if it keeps none */
    __u64 faulted;   /* the most that all page faults so far can have brought in; 0 if that is not known */
};

/* Start with all zero for a new cgroup. For an older one, start with a sample in `last`. */
struct anon_peak {
    __u64 bytes;
    struct memory_sample last;
};

#define ANON_PEAK_LEAST_STEP (1ULL << 20)

static inline __u64 anon_peak_excess(__u64 a, __u64 b)
{
    return a > b ? a - b : 0;
}

/* Whether the cgroup's memory has moved far enough since the last sample to be worth another. */
static inline int anon_peak_is_stale(const struct anon_peak *peak, __u64 usage)
{
    __u64 moved = anon_peak_excess(usage, peak->last.usage) + anon_peak_excess(peak->last.usage, usage);

    return moved >= ANON_PEAK_LEAST_STEP && moved >= peak->bytes / 64;
}

/*
 * A peak between two samples shows as a rise of the watermark. What the page cache and the kernel's own memory do not
 * explain of that watermark was anonymous, unless the cache shrank meanwhile, and so may have been larger in between.
 */
static inline void anon_peak_add(struct anon_peak *peak, const struct memory_sample *now)
{
    const struct memory_sample *last = &peak->last;
    __u64 rest = anon_peak_excess(now->usage, now->anon), last_rest = anon_peak_excess(last->usage, last->anon);
    __u64 between = anon_peak_excess(now->watermark, rest > last_rest ? rest : last_rest);
    __u64 reachable = last->anon + anon_peak_excess(now->faulted, last->faulted);
    int has_cache_shrunk = anon_peak_excess(last_rest, rest) > ANON_PEAK_LEAST_STEP + between / 64;

    if (now->faulted && between > reachable)
        between = reachable;
    if (now->watermark > last->watermark && !has_cache_shrunk && between > peak->bytes)
        peak->bytes = between;
    if (now->anon > peak->bytes)
        peak->bytes = now->anon;
    peak->last = *now;
}
