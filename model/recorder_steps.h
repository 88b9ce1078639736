/*
 * The recorder, which decides when a run is read and which readings its history keeps. It uses only integers and short
 * loops, so that the shared backend's BPF timer runs the same code as a keeper. docs/history.md has the rules.
 *
 * The file that includes this one defines recorder_store, and RECORDER_ROUTINE as the specifiers of a function that is
 * not inlined. The BPF verifier checks such a function on its own, and so demands that it test its pointers for NULL.
 */
#pragma once

#include "model/history_layout.h"

#define REC_MS 1000000ULL
#define REC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define REC_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The step to the next reading. Each divides the next, so that every tenth second has a reading. */
#define STALLED_STEP_MS 2500ULL
#define BUSY_STEP_MS 5000ULL
#define IDLE_STEP_MS 10000ULL
/* Steps stay short for this long after a spell. In a long step, two short bursts would look like one spell. */
#define SHORT_STEPS_MS 30000ULL
/* A longer step means that the recorder was frozen, and cannot tell when anything happened. */
#define LONGEST_STEP_MS 20000ULL
/* A spell ends after this long without progress. It is two steps, less an allowance for a late reading. */
#define SPELL_GAP_MS 4500ULL
/* A spell of 10 s may lose the part of each outer step that is too small to count. */
#define SHORTEST_SPELL_MS 8000ULL
/* Where spells are ranked, an OOM kill or a refused fork counts as this much lost time. */
#define WORTH_OF_A_KILL_MS 60000ULL
/* CPU demand is sampled over the usual period of a CPU limit. Later in a run, only every fourth period is sampled. */
#define DEMAND_PERIOD_MS 100ULL
#define DENSE_SAMPLING_MS 60000ULL
#define SPARSE_SAMPLING 4
/* This much CPU time in a period fits under the least limit that is advised. */
#define SMALL_WORK_MS 10ULL
#define STEADY_SPAN_MS 2000ULL

/* Saves a copy of `reading` in a slot of the history that `store` stands for. A failure only loses that reading. */
static void recorder_store(__u64 store, __u32 slot, const struct history_reading *reading);

/* Makes the compiler test and use `index` in one register, so that the verifier of Linux 6.12 sees its bounds. */
#define REC_KEEP_BOUNDS(index) __asm__ volatile("" : "+r"(index))

static inline __u64 rec_excess(__u64 a, __u64 b)
{
    return a > b ? a - b : 0;
}

/* Never 0, so that an empty slot is not taken for a reading. */
static inline __u32 reading_checksum(const struct history_reading *reading)
{
    __u64 sum = reading->offset_ns + reading->oom_kills + reading->pids_refused + reading->levels.memory;

    for (__u32 i = 0; i < HISTORY_TOTALS; i++)
        sum = sum * 31 + reading->totals[i];
    return (__u32)(sum ^ sum >> 32) | 1;
}

RECORDER_ROUTINE int recorder_save(__u64 store, __u32 slot, struct history_reading *reading)
{
    if (!reading)
        return 0;
    reading->checksum = reading_checksum(reading);
    recorder_store(store, slot, reading);
    return 0;
}

static inline __u32 tighter_limit(__u32 a, __u32 b)
{
    return a && (!b || a < b) ? a : b;
}

RECORDER_ROUTINE int levels_merge(struct history_levels *levels, const struct history_levels *more)
{
    if (!levels || !more)
        return 0;
    levels->memory = REC_MAX(levels->memory, more->memory);
    levels->anon = REC_MAX(levels->anon, more->anon);
    levels->memory_limit = tighter_limit(levels->memory_limit, more->memory_limit);
    levels->millicpus_limit = tighter_limit(levels->millicpus_limit, more->millicpus_limit);
    return 0;
}

static inline __u32 memory_level(__u64 bytes)
{
    return (__u32)REC_MIN(bytes / HISTORY_MEMORY_UNIT, 0xffffffffULL);
}

/* Takes a sample of the container's memory. If the kernel's watermark has risen, a peak lay between two samples. */
RECORDER_ROUTINE int recorder_add_memory(struct history_recorder *recorder, const struct history_memory *memory)
{
    if (!recorder || !memory)
        return 0;

    __u64 peak = recorder->watermark && memory->watermark > recorder->watermark ? memory->watermark : memory->usage;
    const struct history_levels levels = {memory_level(peak), memory_level(memory->anon), memory_level(memory->limit),
                                          0};

    levels_merge(&recorder->levels, &levels);
    recorder->watermark = memory->watermark;
    recorder->cache_peak =
        REC_MAX(recorder->cache_peak, rec_excess(memory->usage, memory->anon + memory->unused_cache));
    return 0;
}

/* CPU demand. */

RECORDER_ROUTINE int demand_bucket(__u64 millicpus)
{
    __u64 units = REC_MAX(millicpus * 256 / 1000, 16), doublings = 0;

    for (; doublings < DEMAND_BUCKETS / 16 - 1 && units >= 32; doublings++)
        units /= 2;
    return (int)(doublings * 16 + REC_MIN(units, 31) - 16);
}

/* What the container would have used without a limit: its CPU time, and the time for which its CPUs were throttled. */
RECORDER_ROUTINE int wanted_millicpus(const struct demand_sample *last, const struct demand_sample *now)
{
    if (!last || !now)
        return 0;

    __u64 length_ns = REC_MAX(now->offset_ns - last->offset_ns, 1);
    __u64 periods = rec_excess(now->throttled_periods, last->throttled_periods);
    __u64 cpu_ns = rec_excess(now->cpu_ns, last->cpu_ns),
          throttled_ns = rec_excess(now->throttled_ns, last->throttled_ns);

    /*
     * The kernel adds a period's throttling as the period ends, so a sample may have that of two periods. A pod has the
     * same limit as its only container, and then causes a part of that throttling.
     */
    if (periods && now->quota_ns)
        return (int)REC_MIN((now->quota_ns + throttled_ns / periods) * 1000 / REC_MAX(now->period_ns, 1), 1000000);
    return (int)REC_MIN((cpu_ns + throttled_ns) * 1000 / length_ns, 1000000);
}

/*
 * A task that is throttled with little work left waits for the whole period all the same. So demand is at most what
 * would have done the work of the throttled periods so far in a single period.
 */
RECORDER_ROUTINE int add_throttled_demand(struct history_recorder *recorder, const struct demand_sample *now)
{
    if (!recorder || !now)
        return 0;

    __u64 wanted = (__u32)wanted_millicpus(&recorder->sample, now);
    __u64 period_ns = now->quota_ns && now->period_ns ? now->period_ns : DEMAND_PERIOD_MS * REC_MS;

    __u64 cpu_ns = rec_excess(now->cpu_ns, recorder->sample.cpu_ns), backlog_ns = recorder->backlog_ns + cpu_ns;

    /* A dip means that the container has caught up with its work, even if its next work was throttled at once. */
    recorder->backlog_ns = 2 * wanted < recorder->sample_millicpus ? cpu_ns : backlog_ns;
    recorder->sample_millicpus = wanted;
    wanted = REC_MIN(wanted, backlog_ns * 1000 / period_ns);
    /* That bound is too low early in a burst, so the demand of earlier bursts decays slowly. */
    recorder->recent_millicpus = REC_MAX(wanted, recorder->recent_millicpus * 31 / 32);
    recorder->throttled_demand +=
        rec_excess(now->throttled_ns, recorder->sample.throttled_ns) / REC_MS * recorder->recent_millicpus;
    return (int)wanted;
}

/* Demand is sampled for as long as the container has lately used 1% of a CPU on average. */
RECORDER_ROUTINE int schedule_sample(struct history_recorder *recorder, __u64 offset_ns, __u64 cpu_ns, __u64 was_short)
{
    if (!recorder)
        return 0;

    __u64 credit_ns = rec_excess(recorder->sampling_credit_ns + 100 * cpu_ns, offset_ns - recorder->sample.offset_ns);
    __u64 pause_ms = DEMAND_PERIOD_MS;

    recorder->sampling_credit_ns = REC_MIN(credit_ns, DENSE_SAMPLING_MS * REC_MS);
    if (was_short) {
        recorder->is_sample_sparse =
            offset_ns > DENSE_SAMPLING_MS * REC_MS && !recorder->open_spells[SIGNAL_THROTTLING];
        /* Slightly uneven, so that the samples drift across a load that repeats every second. */
        pause_ms = recorder->is_sample_sparse ? (SPARSE_SAMPLING - 1) * DEMAND_PERIOD_MS + 7 : pause_ms;
    }
    recorder->sample_due_ns = credit_ns ? offset_ns + pause_ms * REC_MS : 0;
    return 0;
}

/*
 * The part of a step's CPU time that may have come in one burst; 0 for a step that was sampled. A large part starts
 * some seconds of sampling, which show whether such work is steady.
 */
RECORDER_ROUTINE int unsampled_burst_ms(struct history_recorder *recorder, __u64 cpu_ns, __u64 length_ns)
{
    if (!recorder)
        return 0;

    __u64 length_ms = REC_MAX(length_ns / REC_MS, 1);
    if (recorder->sample_due_ns) {
        recorder->steady_ns = recorder->steady_ns * rec_excess(STEADY_SPAN_MS, length_ms) / STEADY_SPAN_MS +
                              (cpu_ns <= SMALL_WORK_MS * REC_MS ? cpu_ns : 0);
        return 0;
    }
    recorder->steady_ns = REC_MIN(recorder->steady_ns, cpu_ns * STEADY_SPAN_MS / length_ms);

    __u64 burst_ms = rec_excess(cpu_ns, recorder->steady_ns * length_ms / STEADY_SPAN_MS * 3 / 2) / REC_MS;
    if (burst_ms > SMALL_WORK_MS)
        recorder->sampling_credit_ns = length_ns + 2 * STEADY_SPAN_MS * REC_MS;
    return (int)burst_ms;
}

/*
 * Takes a sample when one is due, or before a reading while `sample_due_ns` is 0. In the second case the work may have
 * come in one burst, on as many as `cpus_used` CPUs.
 */
RECORDER_ROUTINE int recorder_add_sample(struct history_recorder *recorder, const struct demand_sample *now,
                                         __u64 cpus_used)
{
    if (!recorder || !now || now->offset_ns <= recorder->sample.offset_ns)
        return 0;

    __u64 length_ns = now->offset_ns - recorder->sample.offset_ns;
    __u64 cpu_ns = rec_excess(now->cpu_ns, recorder->sample.cpu_ns), millicpus = cpu_ns * 1000 / length_ns;
    __u64 is_short = length_ns < 2 * DEMAND_PERIOD_MS * REC_MS, weight = 1;

    if (now->throttled_ns > recorder->sample.throttled_ns) {
        __u64 wanted = (__u32)add_throttled_demand(recorder, now);

        millicpus = REC_MAX(millicpus, wanted);
    } else {
        __u64 burst_ms = (__u32)unsampled_burst_ms(recorder, cpu_ns, length_ns);

        recorder->backlog_ns = cpu_ns;
        millicpus = REC_MAX(millicpus, REC_MIN(burst_ms * 1000 / DEMAND_PERIOD_MS, cpus_used * 1000));
    }
    if (recorder->sample_due_ns && recorder->is_sample_sparse)
        weight = is_short ? SPARSE_SAMPLING : 0;

    __u64 bucket = (__u32)demand_bucket(millicpus);
    REC_KEEP_BOUNDS(bucket);
    if (bucket < DEMAND_BUCKETS)
        recorder->demand_ns[bucket] += weight * cpu_ns;
    if (now->quota_ns)
        recorder->levels.millicpus_limit =
            tighter_limit(recorder->levels.millicpus_limit, (__u32)(now->quota_ns * 1000 / REC_MAX(now->period_ns, 1)));
    schedule_sample(recorder, now->offset_ns, cpu_ns, is_short);
    recorder->sample = *now;
    return 0;
}

/* `first` has the kernel's totals as the run begins. */
static inline void recorder_start(struct history_recorder *recorder, const struct demand_sample *first)
{
    recorder->sample = *first;
    recorder->sampling_credit_ns = STALLED_STEP_MS * REC_MS;
    recorder->sample_due_ns = first->offset_ns + DEMAND_PERIOD_MS * REC_MS;
    recorder->reading_due_ns = BUSY_STEP_MS * REC_MS;
}

/* The offset at which the next sample or reading is due. */
static inline __u64 recorder_due_ns(const struct history_recorder *recorder)
{
    return recorder->sample_due_ns ? REC_MIN(recorder->sample_due_ns, recorder->reading_due_ns)
                                   : recorder->reading_due_ns;
}

/* Spells. */

/* What happened between two readings, in milliseconds. */
struct history_step {
    __u64 from_ms, to_ms, cpu_ms;
    __u64 lost[HISTORY_SIGNALS]; /* elapsed time; or the number of kills or refusals */
};

#define GAINED(total) (now->reading.totals[HISTORY_##total] - last->reading.totals[HISTORY_##total])
#define GAINED_MS(total) (GAINED(total) / REC_MS)

/* On how many CPUs the container ran within each of the kernel's windows of pressure, which last 2 s. */
static inline __u64 cpu_spread_of(const struct history_input *last, const struct history_input *now, __u64 length_ms)
{
    __u64 by_migrations = 1 + rec_excess(now->migrations, last->migrations) * 2000 / REC_MAX(length_ms, 2000);

    return REC_MAX(REC_MIN(now->cpus_used, by_migrations), 1);
}

/* The throttled time is summed over CPUs. Under a limit of its own, the container gets just that many CPUs. */
RECORDER_ROUTINE int elapsed_throttling(__u64 throttled_ms, __u64 cpu_ms, __u64 length_ms, __u64 millicpus_limit)
{
    __u64 active_ms = REC_MAX(throttled_ms + cpu_ms, 1),
          elapsed_ms = throttled_ms * length_ms / REC_MAX(active_ms, length_ms);

    if (millicpus_limit && cpu_ms)
        elapsed_ms = REC_MIN(elapsed_ms, throttled_ms * cpu_ms / active_ms * 1000 / millicpus_limit);
    return (int)elapsed_ms;
}

/* A rough form of analysis/stalls.c, which explains each correction. */
RECORDER_ROUTINE int measure_step(const struct history_input *last, const struct history_input *now,
                                  struct history_step *step)
{
    if (!last || !now || !step)
        return 0;

    __u64 length_ms = step->to_ms - step->from_ms, spread = cpu_spread_of(last, now, length_ms);
    __u64 pressure_ms = GAINED_MS(STARVED) + REC_MAX(GAINED_MS(MEMORY_PRESSURE), GAINED_MS(IO_PRESSURE));
    __u64 percent = 100 * spread * length_ms / REC_MAX(step->cpu_ms + pressure_ms * spread, length_ms);

    percent = REC_MAX(percent, 100);
    step->lost[SIGNAL_THROTTLING] =
        (__u32)elapsed_throttling(GAINED_MS(THROTTLED), step->cpu_ms, length_ms, now->reading.levels.millicpus_limit);
    step->lost[SIGNAL_MEMORY] = GAINED_MS(MEMORY_PRESSURE) * percent / 100;
    step->lost[SIGNAL_IO] = GAINED_MS(IO_PRESSURE) * percent / 100;
    if (GAINED(REFAULTS) > 10 * length_ms)
        step->lost[SIGNAL_MEMORY] = REC_MAX(step->lost[SIGNAL_MEMORY], length_ms / 5);

    __u64 explained_ms = REC_MAX(step->lost[SIGNAL_THROTTLING], GAINED_MS(THROTTLED) * percent / 100 / spread) +
                         rec_excess(now->switches, last->switches) / 50 * length_ms / REC_MAX(step->cpu_ms, length_ms);
    step->lost[SIGNAL_CONTENTION] = rec_excess(GAINED_MS(STARVED) * percent / 100, explained_ms);
    step->lost[SIGNAL_OOM_KILLS] = now->reading.oom_kills - last->reading.oom_kills;
    step->lost[SIGNAL_REFUSED_FORKS] = now->reading.pids_refused - last->reading.pids_refused;
    return 0;
}

static inline int signal_is_stall(__u64 signal)
{
    return signal < SIGNAL_OOM_KILLS;
}

/* Whether a spell is long enough to be kept. */
static inline int spell_is_long(const struct history_spell *spell)
{
    return !signal_is_stall(spell->signal) || spell->ended_ms - spell->began_ms >= SHORTEST_SPELL_MS;
}

/*
 * Adds the time up to `to_ms`, in which `lost_ms` were lost. The spell is taken to lose time at an even rate, so the
 * time that an outer step has lost tells how much of that step the spell filled.
 */
RECORDER_ROUTINE int extend_spell(struct history_spell *spell, __u64 to_ms, __u64 lost_ms)
{
    if (!spell)
        return 0;

    __u64 first_end_ms = spell->from_ms + spell->first_step_ms, step_ms = to_ms - spell->to_ms;
    __u64 rate_ms = spell->to_ms - first_end_ms, rate_lost_ms = spell->lost_ms - spell->first_lost_ms;

    if (!rate_ms) {
        int is_last_worse = lost_ms * spell->first_active_ms > spell->first_lost_ms * step_ms;

        rate_ms = is_last_worse ? step_ms : spell->first_active_ms;
        rate_lost_ms = is_last_worse ? lost_ms : spell->first_lost_ms;
    }
    rate_lost_ms = REC_MAX(rate_lost_ms, 1);
    if (signal_is_stall(spell->signal)) {
        spell->began_ms = first_end_ms - REC_MIN(spell->first_lost_ms * rate_ms / rate_lost_ms, spell->first_step_ms);
        spell->ended_ms = spell->to_ms + REC_MIN(lost_ms * rate_ms / rate_lost_ms, step_ms);
    } else {
        spell->ended_ms = to_ms - REC_MIN(step_ms, STALLED_STEP_MS) / 2;
    }
    spell->to_ms = to_ms;
    spell->lost_ms += lost_ms;
    spell->lost_since_ms = 0;
    return 0;
}

RECORDER_ROUTINE int find_unused_spell(const struct history_recorder *recorder)
{
    for (int i = 0; recorder && i < HISTORY_SPELLS; i++)
        if (!recorder->spells[i].to_ms)
            return i;
    return HISTORY_SPELLS;
}

/* The weight of a spell that has ended and is not among the latest; 0 for any other. At most 2^31. */
RECORDER_ROUTINE int weight_among_older(const struct history_spell *spell, __u64 spells_ended)
{
    if (!spell || !spell->to_ms || !spell->serial || spell->serial + HISTORY_LATEST_SPELLS > spells_ended)
        return 0;
    return (int)REC_MIN((signal_is_stall(spell->signal) ? spell->lost_ms : WORTH_OF_A_KILL_MS) / 100 + 1, 0x7fffffff);
}

/* Once all entries for ended spells are taken, drops the mildest spell that is not among the latest. */
RECORDER_ROUTINE int drop_mildest_spell(struct history_recorder *recorder)
{
    __u64 mildest = ~0ULL;

    if (!recorder || recorder->spells_ended <= HISTORY_LATEST_SPELLS + HISTORY_WORST_SPELLS)
        return 0;
    /* A weight of 0 wraps to the largest key. The key's low bits are the index. */
    for (__u64 i = 0; i < HISTORY_SPELLS; i++) {
        __u64 key = ((__u64)(__u32)weight_among_older(&recorder->spells[i], recorder->spells_ended) - 1) << 8 | i;

        mildest = REC_MIN(mildest, key);
    }
    mildest &= 0xff;
    if (mildest < HISTORY_SPELLS)
        recorder->spells[mildest].to_ms = 0;
    return 0;
}

/* Begins a spell with this step, and returns 1 + its index. In a long step, the container may have been mostly idle. */
RECORDER_ROUTINE int open_spell(struct history_recorder *recorder, __u64 store, const struct history_step *step,
                                __u64 signal, __u64 lost_ms)
{
    __u64 index = (__u32)find_unused_spell(recorder);

    REC_KEEP_BOUNDS(index);
    if (!recorder || !step || index >= HISTORY_SPELLS)
        return 0;

    struct history_spell *spell = &recorder->spells[index];
    __u64 step_ms = step->to_ms - step->from_ms, active_ms = REC_MIN(step->cpu_ms + lost_ms, step_ms);

    *spell =
        (struct history_spell){(__u32)signal, 0, step->from_ms,  step->to_ms,    step->to_ms - active_ms, step->to_ms,
                               lost_ms,       0, (__u32)step_ms, (__u32)lost_ms, (__u32)active_ms,        0};
    if (!signal_is_stall(signal))
        spell->began_ms = spell->ended_ms = step->from_ms + step_ms / 2;
    recorder_save(store, (__u32)HISTORY_SPELL_SLOT(index), &recorder->last.reading);
    return (int)index + 1;
}

/*
 * Follows one signal through a step, by a CUSUM test: a spell grows whenever a tenth of the time since its end was
 * lost. Returns 1 + the index of the spell that now ends with this step; or 0.
 */
RECORDER_ROUTINE int follow_signal(struct history_recorder *recorder, __u64 store, const struct history_step *step,
                                   __u64 signal, __u64 lost_ms)
{
    if (!recorder || !step || signal >= HISTORY_SIGNALS)
        return 0;

    __u32 *open = &recorder->open_spells[signal];
    __u64 index = (__u64)*open - 1;

    REC_KEEP_BOUNDS(index);
    if (index >= HISTORY_SPELLS) {
        if (signal_is_stall(signal) ? 10 * lost_ms >= STALLED_STEP_MS : lost_ms)
            *open = (__u32)open_spell(recorder, store, step, signal, lost_ms);
        return (int)*open;
    }

    struct history_spell *spell = &recorder->spells[index];
    spell->lost_since_ms += lost_ms;
    if (signal_is_stall(signal) ? 10 * spell->lost_since_ms >= step->to_ms - spell->to_ms : lost_ms) {
        extend_spell(spell, step->to_ms, spell->lost_since_ms);
        return (int)*open;
    }
    if (step->to_ms - spell->to_ms < SPELL_GAP_MS)
        return 0;
    *open = 0;
    if (!spell_is_long(spell)) {
        spell->to_ms = 0;
        return 0;
    }
    spell->serial = ++recorder->spells_ended;
    return drop_mildest_spell(recorder);
}

/* Readings. */

/* No total may fall. The kernel shifts CPU time between user and system, and its sums of pressure may dip. */
RECORDER_ROUTINE int keep_totals_rising(const struct history_reading *last, struct history_reading *now)
{
    if (!last || !now)
        return 0;

    __u64 cpu_ns = now->totals[HISTORY_CPU_USER] + now->totals[HISTORY_CPU_SYSTEM];
    __u64 most_system_ns = rec_excess(cpu_ns, last->totals[HISTORY_CPU_USER]);
    __u64 system_ns =
        REC_MAX(REC_MIN(now->totals[HISTORY_CPU_SYSTEM], most_system_ns), last->totals[HISTORY_CPU_SYSTEM]);

    now->totals[HISTORY_CPU_SYSTEM] = system_ns;
    now->totals[HISTORY_CPU_USER] = rec_excess(cpu_ns, system_ns);
    for (__u32 i = 0; i < HISTORY_TOTALS; i++)
        now->totals[i] = REC_MAX(now->totals[i], last->totals[i]);
    now->oom_kills = REC_MAX(now->oom_kills, last->oom_kills);
    now->pids_refused = REC_MAX(now->pids_refused, last->pids_refused);
    return 0;
}

/* Gives a reading what the samples have found since the last one. */
static inline void recorder_complete(const struct history_recorder *recorder, struct history_reading *reading)
{
    reading->totals[HISTORY_THROTTLED_DEMAND] = recorder->throttled_demand;
    reading->levels = recorder->levels;
    keep_totals_rising(&recorder->last.reading, reading);
}

/* Saves the reading in each ring whose step it has crossed, with the levels of that whole step. */
RECORDER_ROUTINE int save_in_rings(struct history_recorder *recorder, __u64 store, struct history_reading *reading)
{
    if (!recorder || !reading)
        return 0;
    for (__u32 ring = 0; ring < HISTORY_RINGS; ring++) {
        __u64 step_ns = HISTORY_RING_SECONDS(ring) * 1000 * REC_MS, number = reading->offset_ns / step_ns;

        levels_merge(&recorder->ring_levels[ring], &recorder->levels);
        if (number == recorder->last.reading.offset_ns / step_ns)
            continue;
        reading->levels = recorder->ring_levels[ring];
        recorder->ring_levels[ring] = (struct history_levels){0};
        recorder_save(store, HISTORY_RING_START(ring) + (__u32)((number - 1) % HISTORY_RING_SLOTS(ring)), reading);
    }
    reading->levels = recorder->levels;
    return 0;
}

/* Returns the length of the next step. */
RECORDER_ROUTINE int follow_signals(struct history_recorder *recorder, __u64 store, struct history_input *now)
{
    if (!recorder || !now)
        return 0;

    const struct history_input *last = &recorder->last;
    struct history_step step = {last->reading.offset_ns / REC_MS,
                                now->reading.offset_ns / REC_MS,
                                GAINED_MS(CPU_USER) + GAINED_MS(CPU_SYSTEM),
                                {0}};
    __u64 length_ms = step.to_ms - step.from_ms, open = 0;

    measure_step(last, now, &step);

    /* The kernel's clock of pressure may go on during a suspend. */
    __u64 is_timed = length_ms <= LONGEST_STEP_MS && now->reading.suspended <= last->reading.suspended + 1;
    __u64 stall_mask = is_timed ? ~0ULL : 0;
    for (__u32 signal = 0; signal < HISTORY_SIGNALS; signal++) {
        __u64 lost = signal_is_stall(signal) ? REC_MIN(step.lost[signal], length_ms) & stall_mask : step.lost[signal];
        __u32 grown = (__u32)follow_signal(recorder, store, &step, signal, lost);

        if (grown)
            recorder_save(store, HISTORY_SPELL_SLOT(grown - 1) + 1, &now->reading);
        open |= recorder->open_spells[signal];
    }
    if (open)
        recorder->short_steps_until_ms = step.to_ms + SHORT_STEPS_MS;
    if (step.to_ms < recorder->short_steps_until_ms)
        return STALLED_STEP_MS;
    return 100 * (step.cpu_ms + GAINED_MS(STARVED) + GAINED_MS(IO_PRESSURE)) >= length_ms ? BUSY_STEP_MS : IDLE_STEP_MS;
}

/* Records a reading, which the caller gives its offset, totals, kills, refusals and time suspended. */
RECORDER_ROUTINE int recorder_add_reading(struct history_recorder *recorder, __u64 store, struct history_input *now)
{
    if (!recorder || !now || now->reading.offset_ns / REC_MS <= recorder->last.reading.offset_ns / REC_MS)
        return 0;
    recorder_complete(recorder, &now->reading);

    __u64 step_ns = (__u32)follow_signals(recorder, store, now) * REC_MS;
    save_in_rings(recorder, store, &now->reading);
    recorder->reading_due_ns = (now->reading.offset_ns / REC_MAX(step_ns, 1) + 1) * step_ns;
    recorder->last = *now;
    recorder->levels = (struct history_levels){0};
    if (recorder->sample.quota_ns)
        recorder->levels.millicpus_limit =
            (__u32)(recorder->sample.quota_ns * 1000 / REC_MAX(recorder->sample.period_ns, 1));
    return 0;
}
