#include "counters/tally.h"

struct tally *tally_add(struct arena *arena, tally_list *tallies, size_t cpus)
{
    struct tally *tally = PUSH(arena, tallies);

    *tally = (struct tally){.cpus = cpus, .last = NEW(arena, struct reading, cpus)};
    return tally;
}

static uint64_t in_proportion(uint64_t value, uint64_t part, uint64_t whole)
{
    __extension__ unsigned __int128 result = ((unsigned __int128)value * part + whole / 2) / whole;

    return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t step = now > *last ? now - *last : 0;

    *last += step;
    return step;
}

bool was_multiplexed(const struct count *count)
{
    return count->running_ns < count->enabled_ns - count->enabled_ns / 1000;
}

/* Each increment is scaled by its own times: scaling the running total would let it fall. */
void tally_update(struct tally *tally, size_t cpu, struct reading now)
{
    struct reading *last = &tally->last[cpu];
    struct count step = {.raw = advance(&last->value, now.value),
                         .enabled_ns = advance(&last->enabled_ns, now.enabled_ns),
                         .running_ns = advance(&last->running_ns, now.running_ns)};

    tally->spread.step_ns += (double)step.enabled_ns;
    tally->spread.step_squares += (double)step.enabled_ns * (double)step.enabled_ns;
    step.value = step.raw;
    if (!step.running_ns)
        tally->unseen_ns += step.enabled_ns;
    else if (was_multiplexed(&step) && !tally->unscaled)
        step.value = in_proportion(step.raw, step.enabled_ns, step.running_ns);
    count_add(&tally->count, &step);
}

static void settle_spread(struct tally *tally)
{
    double ns = tally->spread.step_ns;

    if (ns > 0) {
        tally->spread.ns += ns;
        tally->spread.weighted_ns += ns * (ns * ns / tally->spread.step_squares);
    }
    tally->spread.step_ns = tally->spread.step_squares = 0;
}

double tally_cpu_spread(const struct tally *tally)
{
    return tally->spread.ns > 0 ? tally->spread.weighted_ns / tally->spread.ns : 0;
}

/* An interval in which one CPU never had the counter is estimated from the rate on this PMU so far. */
void tally_settle(struct tally *tally)
{
    settle_spread(tally);
    if (tally->unseen_ns && tally->count.running_ns) {
        if (!tally->unscaled)
            count_add(&tally->count, &(struct count){.value = in_proportion(tally->count.raw, tally->unseen_ns,
                                                                            tally->count.running_ns)});
        tally->unseen_ns = 0;
    }
}

uint64_t tally_shorten(struct tally *tally, uint64_t ns)
{
    struct count *count = &tally->count;

    if (ns >= count->enabled_ns)
        return 0;
    count->running_ns = in_proportion(count->running_ns, count->enabled_ns - ns, count->enabled_ns);
    count->enabled_ns -= ns;
    return ns;
}

struct setup_part setup_of_reading(struct reading at_exec)
{
    const struct count count = {.enabled_ns = at_exec.enabled_ns, .running_ns = at_exec.running_ns};

    if (!was_multiplexed(&count))
        return (struct setup_part){true, at_exec.value, 0};
    if (!at_exec.running_ns)
        return (struct setup_part){0};

    uint64_t scaled = in_proportion(at_exec.value, at_exec.enabled_ns, at_exec.running_ns);
    return (struct setup_part){true, scaled, MAX(scaled - at_exec.value, 1)};
}

struct setup_part setup_by_time(const struct count *whole, uint64_t setup_cpu_ns)
{
    uint64_t value =
        whole->enabled_ns ? in_proportion(whole->value, MIN(setup_cpu_ns, whole->enabled_ns), whole->enabled_ns) : 0;

    return (struct setup_part){true, value, MAX(value, 1)};
}

/* An unscaled count can be read from the kernel again. A scaled count depends on when it was read, so it is saved. */
void tally_save(const struct tally *tally, struct json_writer *writer)
{
    if (tally->count.running_ns == tally->count.enabled_ns) {
        put_null(writer, NULL);
        return;
    }
    put_array(writer, NULL);
    put_u64(writer, NULL, tally->count.value);
    put_u64(writer, NULL, tally->unseen_ns);
    for (size_t cpu = 0; cpu < tally->cpus; cpu++) {
        put_u64(writer, NULL, tally->last[cpu].value);
        put_u64(writer, NULL, tally->last[cpu].enabled_ns);
        put_u64(writer, NULL, tally->last[cpu].running_ns);
    }
    end_array(writer);
}

static uint64_t take_number(const struct json **item)
{
    uint64_t number = 0;

    json_u64(*item, &number);
    *item = *item ? (*item)->next : NULL;
    return number;
}

void tally_restore(struct tally *tally, const struct json *saved)
{
    const struct json *item = json_first(saved);

    tally->count.value = take_number(&item);
    tally->unseen_ns = take_number(&item);
    for (struct reading *last = tally->last; item && last < tally->last + tally->cpus; last++) {
        last->value = take_number(&item);
        last->enabled_ns = take_number(&item);
        last->running_ns = take_number(&item);
        count_add(&tally->count, &(struct count){0, last->value, last->enabled_ns, last->running_ns});
    }
}
