#include "analysis/advice.h"

#include "base/clock.h"
#include "base/units.h"
#include "model/recorder.h"

#include <math.h>

/* A job that has finished has shown all that it needs. A service must have run for a while, and done some work. */
#define SHORTEST_JOBS SECOND
#define SHORTEST_SERVICE (30 * SECOND)
#define LEAST_WORK (200 * MILLISECOND)
#define LONGEST_WAIT_FOR_WORK HOUR
/* A setting is too high at this many times the advice. */
#define TOO_HIGH 1.5

/*
 * How each runtime sizes itself by default. Its heap is as large as it was under a limit of `times_heap` times that
 * heap, and at least `least_bytes`. Below that, and below `least_cpus`, a JVM changes to its serial collector, and node
 * shrinks its young generation.
 */
static const struct {
    const char *title, *options;
    double times_heap;
    uint64_t least_bytes;
    double least_cpus;
} runtimes[HEAP_RUNTIMES] = {
    [RUNTIME_JVM] = {"a JVM", "-Xmx and an option that names the collector", 4, UINT64_C(2) << 30, 1.1},
    [RUNTIME_NODE] = {"node", "--max-old-space-size and --max-semi-space-size=16", 2, UINT64_C(4) << 30, 0},
    [RUNTIME_DOTNET] = {".NET", "DOTNET_GCHeapHardLimit", 4.0 / 3, 0, 0},
};

static const char *why_too_little(struct arena *arena, const struct evidence *evidence)
{
    const char *duration = duration_format(arena, evidence->duration_ns);

    if (!evidence->runs)
        return "none of its runs has resources; \"oci-perf show\" says why";
    if (evidence->finished_ns >= SHORTEST_JOBS || evidence->memory[MEMORY_RAN_OUT].bytes)
        return NULL;
    if (evidence->duration_ns < SHORTEST_SERVICE)
        return arena_printf(
            arena,
            "too little history: it has run for %s; advice takes 30 s of a service, or 1 s of jobs that finished",
            duration);
    if (evidence->cpu_ns < LEAST_WORK && evidence->duration_ns < LONGEST_WAIT_FOR_WORK)
        return arena_printf(
            arena, "too little history: it has used only %s of CPU time in %s; ask again once it has had some load",
            duration_format(arena, evidence->cpu_ns), duration);
    return NULL;
}

/* `need` is without the margin, so a limit between the need and the advice is right too. */
static enum fit fit_of(const struct advised_setting *setting, double need)
{
    if (!(setting->current > 0))
        return FIT_UNKNOWN;
    if (setting->current < need)
        return FIT_TOO_LOW;
    if (setting->is_lower_bound)
        return FIT_UNKNOWN;
    return setting->current >= TOO_HIGH * setting->value ? FIT_TOO_HIGH : FIT_RIGHT;
}

static void advise_cpu(struct arena *arena, const struct evidence *evidence, struct advice *advice)
{
    struct advised_setting *limit = &advice->settings[SETTING_CPU_LIMIT],
                           *request = &advice->settings[SETTING_CPU_REQUEST];
    double sampled = histogram_least_limit(histogram_of(arena, evidence->demand_ns)),
           need = fmax(sampled, evidence->least_cpus);
    double mean = (double)evidence->cpu_ns / (double)MAX(evidence->duration_ns, 1);
    bool was_throttled = evidence->throttled_ns >= evidence->duration_ns / 100;
    struct text reason = {.arena = arena};

    need = fmax(need, mean);
    *limit = (struct advised_setting){cpu_limit_for(need, evidence->host_cpus), evidence->limits.cpus,
                                      .is_lower_bound = !evidence->has_exact_demand || need > 1.1 * sampled};
    *request = (struct advised_setting){fmin(cpus_rounded_up(fmax(evidence->usual_cpus, mean)), limit->value),
                                        .current = evidence->requests.cpus};
    limit->fit = fit_of(limit, was_throttled ? fmin(need, 0.95 * limit->value) : 0);
    request->fit = fit_of(request, request->value / TOO_HIGH);

    /* The histogram's first bucket has all lower demand too, and below 1% of a CPU not all bursts are sampled. */
    bool is_upper_bound = demand_bucket_of(need) == 0 || mean < 0.01;
    const char *bound = limit->is_lower_bound ? "at least " : is_upper_bound ? "at most " : "";
    text_printf(&reason, "CPU: it used %.2g CPUs on average, and wanted %s%.3g in its busy periods of 100 ms.", mean,
                bound, need);
    if (was_throttled)
        text_printf(&reason, " A CPU limit held it back for %s.", duration_format(arena, evidence->throttled_ns));
    if (limit->is_lower_bound)
        text_add(&reason, " That is only a lower bound: it waited for memory or behind other processes, or its bursts "
                          "were not sampled.");
    *PUSH(arena, &advice->reasons) = reason.bytes;
}

/*
 * A run that filled its limit without harm proves how little page cache will do. A run that had enough memory replaces
 * what was inferred from an earlier one that thrashed, but no run can lower what another has shown to be too little.
 */
static struct memory_need choose_memory_need(const struct evidence *evidence)
{
    const struct memory_need *all = evidence->memory;
    struct memory_need need = all[all[MEMORY_SUFFICED_AT_LIMIT].bytes ? MEMORY_SUFFICED_AT_LIMIT : MEMORY_SUFFICED];
    uint64_t sufficed =
        MAX(evidence->memory_started[MEMORY_SUFFICED], evidence->memory_started[MEMORY_SUFFICED_AT_LIMIT]);

    if (need.bytes) {
        need.is_setups &= evidence->anon_bytes <= need.anon_bytes;
        need.bytes += excess(evidence->anon_bytes, need.anon_bytes);
        need.anon_bytes = MAX(evidence->anon_bytes, need.anon_bytes);
    }

    struct memory_need thrashed = all[MEMORY_THRASHED];
    if (evidence->memory_started[MEMORY_THRASHED] < sufficed && need.bytes > thrashed.too_little)
        thrashed.bytes = 0;
    if (thrashed.bytes > need.bytes || (thrashed.bytes && need.bytes <= thrashed.too_little))
        need = thrashed;
    return all[MEMORY_RAN_OUT].bytes >= need.bytes && all[MEMORY_RAN_OUT].bytes ? all[MEMORY_RAN_OUT] : need;
}

static const char *memory_reason(struct arena *arena, const struct evidence *evidence, struct memory_need need)
{
    const char *bytes = bytes_format(arena, (double)need.bytes), *anon = bytes_format(arena, (double)need.anon_bytes);
    const char *too_little = bytes_format(arena, (double)need.too_little);
    struct text reason = {.arena = arena};

    if (need.evidence == MEMORY_UNKNOWN)
        return "Memory: it was not measured; \"oci-perf show\" says why.";
    if (need.certainty == NEED_LOWER_BOUND && need.evidence >= MEMORY_THRASHED)
        return arena_printf(arena,
                            "Memory: it %s in %s, which hides how much it needs. So this is only a lower bound: run it "
                            "with much more, and ask again.",
                            need.evidence == MEMORY_THRASHED ? "thrashed" : "ran out of memory", too_little);
    if (need.evidence == MEMORY_THRASHED)
        return arena_printf(arena,
                            "Memory: it thrashed in %s. It needs about %s: %s that cannot be dropped, and room for the "
                            "files that it reads again and again.",
                            too_little, bytes, anon);
    if (need.is_setups)
        text_printf(&reason, "Memory: it needs %s, if only for the runtime's set-up.", bytes);
    else
        text_printf(&reason, "Memory: it needs %s, of which %s cannot be dropped.", bytes, anon);
    if (evidence->memory_peak > memory_limit_for(need.bytes))
        text_printf(&reason, " Its peak was %s, but the rest was page cache %s.",
                    bytes_format(arena, (double)evidence->memory_peak),
                    need.evidence == MEMORY_SUFFICED_AT_LIMIT ? "that it did not miss under a limit"
                    : need.certainty == NEED_LOWER_BOUND      ? "that it had not mapped"
                                                              : "that it used only once");
    if (need.certainty == NEED_LOWER_BOUND)
        text_add(&reason, " That is only a lower bound, since this kernel does not show which files it read twice: run "
                          "it under this limit, and ask again.");
    return reason.bytes;
}

static void advise_memory(struct arena *arena, const struct evidence *evidence, struct advice *advice)
{
    struct advised_setting *limit = &advice->settings[SETTING_MEMORY_LIMIT],
                           *request = &advice->settings[SETTING_MEMORY_REQUEST];
    const struct memory_need need = choose_memory_need(evidence);
    bool is_lower_bound = need.certainty == NEED_LOWER_BOUND;

    *PUSH(arena, &advice->reasons) = memory_reason(arena, evidence, need);
    limit->current = (double)evidence->limits.memory_bytes;
    request->current = (double)evidence->requests.memory_bytes;
    if (!need.bytes)
        return;
    limit->value = (double)memory_limit_for(need.bytes);
    request->value = (double)bytes_rounded_up(need.bytes);
    limit->is_lower_bound = request->is_lower_bound = is_lower_bound;
    limit->fit = fit_of(limit, (double)(need.evidence >= MEMORY_THRASHED ? need.too_little + 1 : need.anon_bytes));
    request->fit = fit_of(request, request->value / TOO_HIGH);
}

/* Raises a limit towards `neutral`, but not above what the container has. Returns whether it has changed. */
static bool keep_limit(struct advised_setting *limit, double neutral)
{
    double value = limit->current > 0 ? fmin(neutral, limit->current) : neutral;

    if (!(limit->value > 0) || value <= limit->value)
        return false;
    limit->value = value;
    if (limit->fit == FIT_TOO_HIGH && limit->current < TOO_HIGH * value)
        limit->fit = FIT_RIGHT;
    return true;
}

/* A lower limit would change how such a runtime collects garbage, so the runs would not show what happens under it. */
static void keep_heaps(struct arena *arena, const struct evidence *evidence, struct advice *advice)
{
    struct advised_setting *memory = &advice->settings[SETTING_MEMORY_LIMIT],
                           *cpu = &advice->settings[SETTING_CPU_LIMIT];
    const char *needed = bytes_format(arena, memory->value);

    if (!(memory->value > 0) || evidence->anon_bytes < SMALLEST_RUNTIME_BYTES)
        return;
    if (!evidence->knows_runtimes && !evidence->heap_runtimes)
        *PUSH(arena, &advice->reasons) =
            "These runs do not show whether it has a JVM or node, which size their heap from the memory limit. If it "
            "has, first fix the heap at its present size.";
    for (enum heap_runtime i = 0; i < HEAP_RUNTIMES; i++) {
        uint64_t bytes =
            MAX(count_round(runtimes[i].times_heap * (double)evidence->anon_bytes), runtimes[i].least_bytes);

        if (!(evidence->heap_runtimes >> i & 1))
            continue;
        if (keep_limit(memory, (double)bytes_rounded_up(bytes)))
            *PUSH(arena, &advice->reasons) =
                arena_printf(arena,
                             "It runs %s, which sizes its heap from the memory limit, so this limit is high enough to "
                             "leave the heap "
                             "as it was. If you fix the heap with %s, a limit of %s is enough.",
                             runtimes[i].title, runtimes[i].options, needed);
        if (keep_limit(cpu, fmin(runtimes[i].least_cpus, evidence->host_cpus ?: 1)))
            *PUSH(arena, &advice->reasons) =
                arena_printf(arena, "With one CPU or less, %s would change its garbage collector.", runtimes[i].title);
    }
}

struct advice advice_of(struct arena *arena, const struct evidence *evidence)
{
    struct advice advice = {.refusal = why_too_little(arena, evidence)};

    if (advice.refusal)
        return advice;
    advise_cpu(arena, evidence, &advice);
    advise_memory(arena, evidence, &advice);
    /* A job that was killed has not shown what the rest of its work needs. */
    if (choose_memory_need(evidence).evidence == MEMORY_RAN_OUT &&
        (evidence->duration_ns < SHORTEST_SERVICE || evidence->cpu_ns < LEAST_WORK) &&
        !evidence->memory[MEMORY_SUFFICED].bytes) {
        advice.settings[SETTING_CPU_LIMIT].value = advice.settings[SETTING_CPU_REQUEST].value = 0;
        advice.settings[SETTING_CPU_LIMIT].fit = advice.settings[SETTING_CPU_REQUEST].fit = FIT_UNKNOWN;
        advice.reasons.items[0] = "CPU: too little history, since it ran out of memory before it had done its work.";
    }
    keep_heaps(arena, evidence, &advice);
    for (enum setting setting = 0; evidence->lacks_runs && setting < SETTING_COUNT; setting++) {
        advice.settings[setting].is_lower_bound = true;
        if (advice.settings[setting].fit != FIT_TOO_LOW)
            advice.settings[setting].fit = FIT_UNKNOWN;
    }
    if (evidence->lacks_runs)
        *PUSH(arena, &advice.reasons) = "The runs of a node that did not answer are missing, and may need more.";
    if (evidence->finished_ns < evidence->duration_ns / 2 && evidence->to - evidence->from < DAY)
        *PUSH(arena, &advice.reasons) = "These runs cover less than a day. A busier hour may need more.";
    return advice;
}
