/*
 * Estimates a cgroup's peak of anonymous memory from samples. The kernel keeps only a peak of all memory, which
 * includes the page cache. BPF programs include this file too.
 */
#pragma once

#include <linux/types.h>

/* In bytes. */
struct memory_sample {
    __u64 anon;      /* on the kernel's lists of anonymous and of unevictable pages, which hold shared memory too */
    __u64 usage;     /* all that is charged to the cgroup */
    __u64 watermark; /* the kernel's peak of `usage`; 0 if it keeps none */
    __u64 faulted;   /* the memory that all page faults so far have mapped; 0 if unknown */
};

/* Start with all zero for a new cgroup. For a cgroup that has run already, start with a sample in `last`. */
struct anon_peak {
    __u64 bytes; /* the estimate */
    struct memory_sample last;
    __u32 anon_grew, rest_grew; /* whether anonymous and other memory grew between the last two samples */
};

#define ANON_PEAK_LEAST_STEP (1ULL << 20)

static inline __u64 anon_peak_excess(__u64 a, __u64 b)
{
    return a > b ? a - b : 0;
}

/* Whether `usage` has changed enough since the last sample to justify a new sample. */
static inline int anon_peak_is_stale(const struct anon_peak *peak, __u64 usage)
{
    __u64 moved = anon_peak_excess(usage, peak->last.usage) + anon_peak_excess(peak->last.usage, usage);

    return moved >= ANON_PEAK_LEAST_STEP && moved >= peak->bytes / 64;
}

/*
 * Estimates a peak between the last sample and `now`, or returns 0. Such a peak raises the watermark. The watermark
 * less the rest (page cache and kernel memory) was anonymous, unless the rest also peaked, as when a file is written
 * and removed. So that difference counts in full only if anonymous memory alone had been growing, which in a tmpfs
 * needs no page faults. Otherwise it counts only as far as page faults explain it.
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
    /* Growth up to the first sample is the runtime's set-up, and says nothing about the program. */
    peak->anon_grew = peak->last.usage && anon_growth >= 4 * ANON_PEAK_LEAST_STEP;
    peak->rest_grew = peak->last.usage && rest_growth >= ANON_PEAK_LEAST_STEP + anon_growth / 16;
    peak->last = *now;
}
