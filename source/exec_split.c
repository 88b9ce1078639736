#include "source/exec_split.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "counters/exit_loss.h"
#include "counters/records.h"
#include "pmu/capacity.h"

enum {
    MOST_FORKS_BEFORE = 16, /* a first process that forks more is a program already, and will never exec */
    FORKS_IF_LOST = 100,    /* taken to have happened if the records ran over */
    BRACKETS = 3,
};

/* Likewise one that has used this much CPU time. */
#define LONGEST_SETUP (10 * SECOND)
/* A twin that is kept for another look goes at the first reading so long after the exec. */
#define LONGEST_DOUBT (100 * MILLISECOND)
/* Longer than a CPU takes to return from an interrupt, also in a VM. */
#define TIME_TO_GO_ON (MILLISECOND / 50)
/* A keeper that looks later than this cannot tell a failure to start from a set-uid program that has run and ended. */
#define PROMPT_LOOK (20 * MILLISECOND)

struct twin {
    const struct counter *counter; /* or NULL */
    enum exit_loss loss;
    bool needs_estimate;
    bool is_on_some_cpus; /* its event has cpu=, so that its times are not the container's */
    bool is_kept;         /* after the split, for another look */
};

/* Twins that took turns with the events themselves would turn exact counts into estimates. */
static bool has_room_for_twins(struct arena *arena, const struct plan *plan)
{
    LIST(const struct event *) doubled = {0};
    struct machine *machine = NULL;

    each (event, plan->events) {
        struct pmu *core = event->encodings.count ? event->encodings.items->core : NULL;

        if (!event_is_opened(event) || !core)
            continue;
        if (event->modifiers & MODIFIER_EXCLUSIVE || needs_slots_leader(event->encodings.items))
            return false;
        machine = core->machine;
        *PUSH(arena, &doubled) = event;
        *PUSH(arena, &doubled) = event;
    }
    return machine && capacity_fits(machine, doubled.items, doubled.count);
}

/* Its events have the places that they have in the plan. One more follows if the others may give no clock. */
static struct plan plan_twins(struct arena *arena, const struct plan *plan, const struct counters *counters)
{
    bool has_room = has_room_for_twins(arena, plan), has_clock = false;
    struct plan twins = {.profile = plan->profile};

    for (size_t i = 0; i < plan->events.count; i++) {
        struct event *twin = PUSH(arena, &twins.events);

        *twin = plan->events.items[i];
        twin->group = -1;
        twin->modifiers &= ~(unsigned)MODIFIER_PINNED;
        if (counters->open_results[i].error || twin->only_cpus.count || (plan_may_multiplex(&twins, twin) && !has_room))
            twin->status = STATUS_UNSUPPORTED;
        has_clock |= event_is_opened(twin);
    }
    if (!has_clock) {
        struct event *clock = PUSH(arena, &twins.events);

        *clock = (struct event){.name = "dummy", .group = -1, .modifiers = MODIFIER_USER};
        *PUSH(arena, &clock->encodings) =
            (struct encoding){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
    }
    return twins;
}

static void pair_up(struct exec_split *split, const struct plan *plan, const struct counters *counters)
{
    const struct counter *next = split->twins.all.items, *end = next + split->twins.all.count;

    for (size_t i = 0; i < counters->all.count; i++) {
        size_t event = counters->all.items[i].event;

        split->twin_of[i].loss = exit_loss_of(&plan->events.items[event], counters->open_results[event]);
        split->twin_of[i].is_on_some_cpus = plan->events.items[event].only_cpus.count;
        for (const struct counter *twin = next; twin < end && twin->event <= event; twin++) {
            if (twin->encoding == counters->all.items[i].encoding) {
                split->twin_of[i].counter = twin;
                next = twin + 1;
            }
        }
    }
}

static int open_recorder(pid_t pid)
{
    union attr attr = records_attr(1);

    attr.known.sample_id_all = attr.known.use_clockid = 1;
    attr.known.sample_type = PERF_SAMPLE_TIME;
    attr.known.clockid = CLOCK_MONOTONIC;
    return attr_open(&attr, pid, -1, -1, 0);
}

void exec_split_open(struct arena *arena, const struct source_target *target, const struct counters *counters,
                     struct exec_split *split)
{
    const struct target first = {.kind = TARGET_TASK, .pid = target->pid, .from_exec = true};
    struct plan twins = plan_twins(arena, target->plan, counters);
    struct error error;

    *split = (struct exec_split){.recorder = open_recorder(target->pid),
                                 .status_file = target->is_runtimes_process ? process_open_status(target->pid) : -1};
    if (split->recorder >= 0)
        split->buffer = records_map(split->recorder, 0);
    if (!split->buffer || counters_open(arena, &twins, first, &split->twins, &error) < 0 || !split->twins.all.count) {
        exec_split_close(split);
        return;
    }
    split->twin_of = NEW(arena, struct twin, counters->all.count);
    pair_up(split, target->plan, counters);
}

static void close_recorder(struct exec_split *split)
{
    if (split->buffer)
        records_unmap(split->buffer);
    split->buffer = NULL;
    fd_close(&split->recorder);
    fd_close(&split->status_file);
}

void exec_split_close(struct exec_split *split)
{
    close_recorder(split);
    counters_close(&split->twins);
    time_inflation_close(&split->inflation);
}

static void take_record(void *context, const struct record *record)
{
    struct first_process_news *news = context;
    uint32_t type = record->header.type;

    if (record_is_exec(record) && !news->exec_ns)
        news->exec_ns = record->last_word;
    if (type == PERF_RECORD_MMAP && news->exec_ns)
        news->has_mapped_program = true;
    if (type == PERF_RECORD_FORK && news->exec_ns)
        news->forks_after++;
    if (type == PERF_RECORD_FORK && !news->exec_ns && record->pid != record->other_pid)
        news->forks_before++;
    if (type == PERF_RECORD_EXIT) {
        news->has_exited = true;
        news->exit_ns = record->last_word;
    }
}

static bool had_counter_throughout(const struct reading *reading)
{
    return !was_multiplexed(&(struct count){.enabled_ns = reading->enabled_ns, .running_ns = reading->running_ns});
}

/* A count, between two readings of its twin. */
struct bracket {
    struct reading before, whole, after;
};

/* It spins, since a keeper that wakes may take the container's CPU. */
static bool peek_after(uint64_t pause_ns, const struct counter *counter, struct reading *reading)
{
    for (uint64_t end_ns = monotonic_ns() + pause_ns; monotonic_ns() < end_ns;)
        continue;
    return counter_peek(counter, reading);
}

/*
 * Reading a running program's counter interrupts it, perhaps after the kernel has counted an event for only one of the
 * two. Readings in quick succession can hold it there. So equal ones are taken again, with time for it to go on.
 */
static bool read_bracket(const struct counter *counter, const struct counter *twin, struct bracket *bracket)
{
    struct reading *before = &bracket->before, *after = &bracket->after;

    if (!counter_peek(twin, before) || !counter_peek(counter, &bracket->whole) || !counter_peek(twin, after))
        return false;
    if (before->value != after->value || before->enabled_ns == after->enabled_ns)
        return true;
    return peek_after(TIME_TO_GO_ON, counter, &bracket->whole) && peek_after(TIME_TO_GO_ON, twin, after);
}

/* The program runs on meanwhile, so the set-up lies between two bounds. */
static struct setup_part subtract_twin(const struct counter *counter, const struct counter *twin, bool is_never_scaled,
                                       struct reading *whole)
{
    uint64_t least = 0, most = UINT64_MAX;

    for (int attempt = 0; attempt < BRACKETS && least < most; attempt++) {
        struct bracket bracket;

        if (!read_bracket(counter, twin, &bracket))
            return (struct setup_part){0};
        *whole = bracket.whole;
        if (!is_never_scaled && (!had_counter_throughout(whole) || !had_counter_throughout(&bracket.after)))
            return (struct setup_part){0};

        /* While the twin moves, either reading of it may have met an event that only one of the two has. */
        uint64_t slack = bracket.before.value != bracket.after.value;
        least = MAX(least, excess(whole->value, bracket.after.value + slack));
        most = MIN(most, excess(whole->value + slack, bracket.before.value));
    }
    uint64_t width = MAX(least, most) - MIN(least, most);
    return (struct setup_part){true, MIN(least, most) + width / 2, (width + 1) / 2};
}

/* The end of an exit is in the count but not in its twin, and so passes for set-up. */
static uint64_t allowance_for_exits(const struct first_process_news *news, enum exit_loss loss, struct reading whole)
{
    uint64_t exits = news->forks_after + news->has_exited;

    if (loss == LOSES_NOTHING || !whole.enabled_ns)
        return 0;
    if (loss == LOSES_A_SWITCH)
        return exits;
    return count_round((double)(exits * EXIT_COST_NS) * (double)whole.value / (double)whole.enabled_ns);
}

/* Takes what has been counted so far to have come evenly. Soon after the exec, that is nearly all set-up. */
static struct setup_part estimate_by_time(struct exec_split *split, const struct counter *counter,
                                          const struct twin *twin)
{
    struct reading whole, program;

    if (!counter_peek(counter, &whole) || !counter_peek(split->twins.all.items, &program))
        return (struct setup_part){0};

    uint64_t cpu_ns = excess(whole.enabled_ns, time_inflation_of(&split->inflation, counter));
    uint64_t setup_cpu_ns = excess(cpu_ns, program.enabled_ns);
    if (!twin->is_on_some_cpus || !split->setup_cpu_ns)
        split->setup_cpu_ns = setup_cpu_ns;

    struct setup_part so_far = setup_of_reading(whole);
    if (!so_far.is_known)
        return so_far;

    uint64_t value = setup_by_time(&(struct count){.value = so_far.value, .enabled_ns = cpu_ns}, setup_cpu_ns).value;
    uint64_t error = twin->is_on_some_cpus ? so_far.value : so_far.value - value;
    return (struct setup_part){true, value, MAX(so_far.error + error, 1)};
}

static void split_counts(struct exec_split *split, struct counters *counters)
{
    /* Twins spoil the times by which a multiplexed event is scaled, and so must go at once beside one. */
    bool may_keep = split->twins.all.count >= counters->all.count && !split->news.forks_before;

    time_inflation_measure(&split->inflation);
    for (size_t i = 0; i < counters->all.count; i++) {
        const struct counter *counter = &counters->all.items[i];
        struct tally *tally = &counters->tallies.items[i];
        struct twin *twin = &split->twin_of[i];
        struct reading whole = {0};

        if (twin->counter)
            tally->setup = subtract_twin(counter, twin->counter, tally->unscaled, &whole);
        twin->is_kept = may_keep && tally->setup.is_known && counter->never_waits && twin->loss == LOSES_NOTHING;
        whole.enabled_ns = excess(whole.enabled_ns, time_inflation_of(&split->inflation, counter));
        if (tally->setup.is_known)
            tally->setup.error += allowance_for_exits(&split->news, twin->loss, whole);
        else
            tally->setup = estimate_by_time(split, counter, twin);
        twin->needs_estimate = !tally->setup.is_known;
        /* A runtime's helper that execs starts its own twins, and so passes for the program. */
        if (split->news.forks_before)
            tally->setup.error = MAX(tally->setup.error, tally->setup.value);
    }
    split->exec_ns = split->news.exec_ns;
}

/* Bounds that do not lie within the first ones mean that the twin has missed something, such as "podman exec". */
static void narrow_setup(const struct counter *counter, const struct counter *twin, struct setup_part *setup)
{
    struct setup_part again = subtract_twin(counter, twin, true, &(struct reading){0});
    uint64_t shift = MAX(again.value, setup->value) - MIN(again.value, setup->value);

    if (again.is_known && shift + again.error <= setup->error)
        *setup = again;
}

/*
 * A program that is busy with an event while it is read leaves a doubt of a few counts, as most do with page faults
 * just after the exec. Once it has moved on or ended there is none. Returns whether a twin is still open.
 */
static bool look_again(struct exec_split *split, struct counters *counters)
{
    bool is_in_time = monotonic_ns() < split->exec_ns + LONGEST_DOUBT, keeps_any = false;

    for (size_t i = 0; split->exec_ns && i < counters->all.count; i++) {
        struct twin *twin = &split->twin_of[i];
        struct setup_part *setup = &counters->tallies.items[i].setup;

        if (twin->is_kept && setup->error)
            narrow_setup(&counters->all.items[i], twin->counter, setup);
        twin->is_kept &= setup->error && is_in_time;
        keeps_any |= twin->is_kept;
        if (twin->counter && !twin->is_kept)
            counter_close(twin->counter);
    }
    return keeps_any;
}

/* An event is enabled for just the CPU time of what it counts. */
static struct setup_part cpu_time_of_setup(struct exec_split *split, const struct counters *counters)
{
    const struct counter *twin = split->twins.all.items;

    for (size_t i = 0; i < counters->all.count && !split->news.forks_before; i++) {
        const struct counter *counter = &counters->all.items[i];
        struct bracket bracket;

        if (split->twin_of[i].is_on_some_cpus || counters->tallies.items[i].unscaled ||
            !counter_peek(twin, &bracket.before) || !counter_peek(counter, &bracket.whole) ||
            !counter_peek(twin, &bracket.after))
            continue;

        uint64_t cpu_ns = excess(bracket.whole.enabled_ns, time_inflation_of(&split->inflation, counter));
        uint64_t error_ns = excess(bracket.after.enabled_ns, bracket.before.enabled_ns) / 2;
        return (struct setup_part){true, excess(cpu_ns, bracket.before.enabled_ns + error_ns), error_ns};
    }
    return (struct setup_part){0};
}

/* The exec of a set-uid program is recorded as an exit too, but its process then goes on. */
static bool has_exited_as_runtime(const struct exec_split *split)
{
    if (split->status_file < 0 || !split->news.has_exited || split->news.exec_ns)
        return false;

    enum process_stage stage = process_stage(split->status_file);
    return stage == PROCESS_EXITING || (stage == PROCESS_REAPED && monotonic_ns() < split->news.exit_ns + PROMPT_LOOK);
}

void exec_split_drain(struct exec_split *split, struct counters *counters, struct source *source)
{
    struct first_process_news *news = &split->news;

    if (split->recorder < 0)
        return;
    if (records_drain(split->buffer, take_record, news))
        source->counts->never_started = has_exited_as_runtime(split);
    else
        news->forks_after += FORKS_IF_LOST;
    /* A set-uid program loses its twins before it is mapped, which the records tell as an exit. */
    if (news->has_mapped_program) {
        split_counts(split, counters);
        source->counts->exec_ns = split->exec_ns;
        source->counts->setup_cpu_ns = cpu_time_of_setup(split, counters);
    }
    if (news->has_mapped_program || news->has_exited || news->forks_before > MOST_FORKS_BEFORE) {
        close_recorder(split);
        exec_split_read(split, counters); /* so that the program's counts are not scaled by the set-up's times */
    }
}

void exec_split_read(struct exec_split *split, struct counters *counters)
{
    if (split->inflation.cpu_ns > LONGEST_SETUP)
        close_recorder(split);

    bool needs_twins = split->recorder >= 0 || look_again(split, counters);
    if (!needs_twins)
        counters_close(&split->twins);
    counters_read(counters);
    time_inflation_subtract(&split->inflation, counters);
    if (!needs_twins)
        time_inflation_close(&split->inflation);
    for (size_t i = 0; split->exec_ns && i < counters->tallies.count; i++) {
        struct tally *tally = &counters->tallies.items[i];

        if (split->twin_of[i].needs_estimate)
            tally->setup = setup_by_time(&tally->count, split->setup_cpu_ns);
    }
}
