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
    __u64 faulted;   /* what all page faults so far have brought in; 0 if that is not known */
};

/* Start with all zero for a new cgroup. For an older one, start with a sample in `last`. */
struct anon_peak {
    __u64 bytes;
    struct memory_sample last;
    __u32 anon_grew, rest_grew; /* between the last two samples */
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
 * A peak between two samples shows as a rise of the watermark. What the page cache and the kernel's own memory (the
 * rest) do not explain of that watermark was anonymous, unless the rest was larger in between too: a file may have been
 * written and removed. So the rise counts in full only where anonymous memory alone had been growing, as it also does
 * without faults in a tmpfs. Otherwise it counts as far as page faults explain it.
 */
static inline __u64 anon_peak_between(const struct anon_peak *peak, const struct memory_sample *now)
{
    const struct memory_sample *last = &peak->last;
    __u64 rest = anon_peak_excess(now->usage, now->anon), last_rest = anon_peak_excess(last->usage, last->anon);
    __u64 between = anon_peak_excess(now->watermark, rest > last_rest ? rest : last_rest);
    __u64 by_faults = last->anon + anon_peak_excess(now->faulted, last->faulted);

    if (now->watermark <= last->watermark || anon_peak_excess(last_rest, rest) > ANON_PEAK_LEAST_STEP + between / 64)
        return 0;
    if (!peak->rest_grew && (peak->anon_grew || !now->faulted))
        return between;
    return between < by_faults ? between : by_faults;
}

static inline void anon_peak_add(struct anon_peak *peak, const struct memory_sample *now)
{
    __u64 between = anon_peak_between(peak, now);
    __u64 anon_growth = anon_peak_excess(now->anon, peak->last.anon);
    __u64 rest_growth = anon_peak_excess(now->usage + peak->last.anon, peak->last.usage + now->anon);

    if (between > peak->bytes)
        peak->bytes = between;
    if (now->anon > peak->bytes)
        peak->bytes = now->anon;
    /* The first sample has all that the runtime's set-up took. */
    peak->anon_grew = peak->last.usage && anon_growth >= 4 * ANON_PEAK_LEAST_STEP;
    peak->rest_grew = peak->last.usage && rest_growth >= ANON_PEAK_LEAST_STEP + anon_growth / 16;
    peak->last = *now;
}
