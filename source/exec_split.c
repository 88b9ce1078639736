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

/* A first process that has used this much CPU time is a program already, too. */
#define LONGEST_SETUP (10 * SECOND)
/* An exec counter that is kept to refine the set-up is closed at the first reading this long after the exec. */
#define LONGEST_REFINING (100 * MILLISECOND)
/* Longer than a CPU takes to return from an interrupt, also in a VM. */
#define TIME_TO_GO_ON (MILLISECOND / 50)
/* A keeper that checks later than this cannot tell a failed start from a set-uid program that has run and ended. */
#define PROMPT_CHECK (20 * MILLISECOND)

struct pair {
    const struct counter *counter; /* the exec counter, or NULL */
    enum exit_loss loss;
    bool needs_estimate;
    bool is_on_some_cpus; /* its event has cpu=, so that its times are not the container's */
    bool is_kept;         /* after the split, to refine the set-up */
};

/* Whether the PMU fits every event twice. Multiplexing would turn exact counts into estimates. */
static bool fits_twice(struct arena *arena, const struct plan *plan)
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

/* Plans the exec counters, at the same indexes as in `plan`. Adds a dummy event as a clock if no other will open. */
static struct plan plan_exec_counters(struct arena *arena, struct arena *scratch, const struct plan *plan,
                                      const struct counters *counters)
{
    bool has_room = fits_twice(scratch, plan), has_clock = false;
    struct plan exec_plan = {.profile = plan->profile};

    for (size_t i = 0; i < plan->events.count; i++) {
        struct event *event = PUSH(scratch, &exec_plan.events);

        *event = plan->events.items[i];
        event->group = -1;
        event->modifiers &= ~(unsigned)MODIFIER_PINNED;
        if (counters->open_results[i].error || event->only_cpus.count ||
            (plan_may_multiplex(&exec_plan, event) && !has_room))
            event->status = STATUS_UNSUPPORTED;
        has_clock |= event_is_opened(event);
    }
    if (!has_clock) {
        struct event *clock = PUSH(scratch, &exec_plan.events);

        *clock = (struct event){.name = "dummy", .group = -1, .modifiers = MODIFIER_USER};
        *PUSH(arena, &clock->encodings) =
            (struct encoding){.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
    }
    return exec_plan;
}

static void pair_up(struct exec_split *split, const struct plan *plan, const struct counters *counters)
{
    const struct counter *next = split->exec_counters.all.items, *end = next + split->exec_counters.all.count;

    for (size_t i = 0; i < counters->all.count; i++) {
        size_t event = counters->all.items[i].event;

        split->pairs[i].loss = exit_loss_of(&plan->events.items[event], counters->open_results[event]);
        split->pairs[i].is_on_some_cpus = plan->events.items[event].only_cpus.count;
        for (const struct counter *from_exec = next; from_exec < end && from_exec->event <= event; from_exec++) {
            if (from_exec->encoding == counters->all.items[i].encoding) {
                split->pairs[i].counter = from_exec;
                next = from_exec + 1;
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
    SCOPED_ARENA(scratch);
    const struct target first = {.kind = TARGET_TASK, .pid = target->pid, .from_exec = true};
    struct plan exec_plan = plan_exec_counters(arena, &scratch, target->plan, counters);
    struct error error;

    *split = (struct exec_split){.recorder = open_recorder(target->pid),
                                 .status_file = target->is_runtimes_process ? process_open_status(target->pid) : -1};
    if (split->recorder >= 0)
        split->buffer = records_map(split->recorder, 0);
    if (!split->buffer || counters_open(arena, &exec_plan, first, &split->exec_counters, &error) < 0 ||
        !split->exec_counters.all.count) {
        exec_split_close(split);
        return;
    }
    split->pairs = NEW(arena, struct pair, counters->all.count);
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
    counters_close(&split->exec_counters);
    time_inflation_close(&split->inflation);
}

static void take_record(void *context, const struct record *record)
{
    struct first_process_records *seen = context;
    uint32_t type = record->header.type;

    if (record_is_exec(record) && !seen->exec_ns)
        seen->exec_ns = record->last_word;
    if (type == PERF_RECORD_MMAP && seen->exec_ns)
        seen->has_mapped_program = true;
    if (type == PERF_RECORD_FORK && seen->exec_ns)
        seen->forks_after++;
    if (type == PERF_RECORD_FORK && !seen->exec_ns && record->pid != record->other_pid)
        seen->forks_before++;
    if (type == PERF_RECORD_EXIT) {
        seen->has_exited = true;
        seen->exit_ns = record->last_word;
    }
}

static bool had_counter_throughout(const struct reading *reading)
{
    return !was_multiplexed(&(struct count){.enabled_ns = reading->enabled_ns, .running_ns = reading->running_ns});
}

/* A count, between two readings of its exec counter. */
struct bracket {
    struct reading before, whole, after;
};

/* Spins instead of sleeping, because a keeper that wakes may take the container's CPU. */
static bool peek_after(uint64_t pause_ns, const struct counter *counter, struct reading *reading)
{
    for (uint64_t end_ns = monotonic_ns() + pause_ns; monotonic_ns() < end_ns;)
        continue;
    return counter_peek(counter, reading);
}

/*
 * Reading a counter interrupts the program, perhaps when an event has reached only one counter of the pair. Readings in
 * quick succession can hold the program there. So equal readings are taken again, after a pause that lets it go on.
 */
static bool read_bracket(const struct counter *counter, const struct counter *from_exec, struct bracket *bracket)
{
    struct reading *before = &bracket->before, *after = &bracket->after;

    if (!counter_peek(from_exec, before) || !counter_peek(counter, &bracket->whole) || !counter_peek(from_exec, after))
        return false;
    if (before->value != after->value || before->enabled_ns == after->enabled_ns)
        return true;
    return peek_after(TIME_TO_GO_ON, counter, &bracket->whole) && peek_after(TIME_TO_GO_ON, from_exec, after);
}

/* The program runs on meanwhile, so the set-up lies between two bounds. */
static struct setup_part subtract_program(const struct counter *counter, const struct counter *from_exec,
                                          bool is_never_scaled, struct reading *whole)
{
    uint64_t least = 0, most = UINT64_MAX;

    for (int attempt = 0; attempt < BRACKETS && least < most; attempt++) {
        struct bracket bracket;

        if (!read_bracket(counter, from_exec, &bracket))
            return (struct setup_part){0};
        *whole = bracket.whole;
        if (!is_never_scaled && (!had_counter_throughout(whole) || !had_counter_throughout(&bracket.after)))
            return (struct setup_part){0};

        /* While the count rises, either reading may have met an event that only one counter of the pair has. */
        uint64_t slack = bracket.before.value != bracket.after.value;
        least = MAX(least, excess(whole->value, bracket.after.value + slack));
        most = MIN(most, excess(whole->value + slack, bracket.before.value));
    }
    uint64_t width = MAX(least, most) - MIN(least, most);
    return (struct setup_part){true, MIN(least, most) + width / 2, (width + 1) / 2};
}

/* The last part of an exit is in the count but not in the exec counter, and so looks like set-up. */
static uint64_t allowance_for_exits(const struct first_process_records *seen, enum exit_loss loss, struct reading whole)
{
    uint64_t exits = seen->forks_after + seen->has_exited;

    if (loss == LOSES_NOTHING || !whole.enabled_ns)
        return 0;
    if (loss == LOSES_A_SWITCH)
        return exits;
    return count_round((double)(exits * EXIT_COST_NS) * (double)whole.value / (double)whole.enabled_ns);
}

/* Assumes a steady rate so far. Soon after the exec, nearly all of the count is set-up. */
static struct setup_part estimate_by_time(struct exec_split *split, const struct counter *counter,
                                          const struct pair *pair)
{
    struct reading whole, program;

    if (!counter_peek(counter, &whole) || !counter_peek(split->exec_counters.all.items, &program))
        return (struct setup_part){0};

    uint64_t cpu_ns = excess(whole.enabled_ns, time_inflation_of(&split->inflation, counter));
    uint64_t setup_cpu_ns = excess(cpu_ns, program.enabled_ns);
    if (!pair->is_on_some_cpus || !split->setup_cpu_ns)
        split->setup_cpu_ns = setup_cpu_ns;

    struct setup_part so_far = setup_of_reading(whole);
    if (!so_far.is_known)
        return so_far;

    uint64_t value = setup_by_time(&(struct count){.value = so_far.value, .enabled_ns = cpu_ns}, setup_cpu_ns).value;
    uint64_t error = pair->is_on_some_cpus ? so_far.value : so_far.value - value;
    return (struct setup_part){true, value, MAX(so_far.error + error, 1)};
}

static void split_counts(struct exec_split *split, struct counters *counters)
{
    /* Exec counters distort the times by which a multiplexed event is scaled, so beside one they close at once. */
    bool may_keep = split->exec_counters.all.count >= counters->all.count && !split->seen.forks_before;

    time_inflation_measure(&split->inflation);
    for (size_t i = 0; i < counters->all.count; i++) {
        const struct counter *counter = &counters->all.items[i];
        struct tally *tally = &counters->tallies.items[i];
        struct pair *pair = &split->pairs[i];
        struct reading whole = {0};

        if (pair->counter)
            tally->setup = subtract_program(counter, pair->counter, tally->unscaled, &whole);
        pair->is_kept = may_keep && tally->setup.is_known && counter->never_waits && pair->loss == LOSES_NOTHING;
        whole.enabled_ns = excess(whole.enabled_ns, time_inflation_of(&split->inflation, counter));
        if (tally->setup.is_known)
            tally->setup.error += allowance_for_exits(&split->seen, pair->loss, whole);
        else
            tally->setup = estimate_by_time(split, counter, pair);
        pair->needs_estimate = !tally->setup.is_known;
        /* A runtime's helper that execs enables its inherited exec counters, and so looks like the program. */
        if (split->seen.forks_before)
            tally->setup.error = MAX(tally->setup.error, tally->setup.value);
    }
    split->exec_ns = split->seen.exec_ns;
}

/* New bounds outside the first ones mean that the exec counter has missed something, such as "podman exec". */
static void narrow_setup(const struct counter *counter, const struct counter *from_exec, struct setup_part *setup)
{
    struct setup_part again = subtract_program(counter, from_exec, true, &(struct reading){0});
    uint64_t shift = MAX(again.value, setup->value) - MIN(again.value, setup->value);

    if (again.is_known && shift + again.error <= setup->error)
        *setup = again;
}

/*
 * A count that rises while it is read leaves the set-up uncertain by a few events, as page faults do just after the
 * exec. A later reading may be exact. Returns whether an exec counter is still open.
 */
static bool refine_setups(struct exec_split *split, struct counters *counters)
{
    bool is_in_time = monotonic_ns() < split->exec_ns + LONGEST_REFINING, keeps_any = false;

    for (size_t i = 0; split->exec_ns && i < counters->all.count; i++) {
        struct pair *pair = &split->pairs[i];
        struct setup_part *setup = &counters->tallies.items[i].setup;

        if (pair->is_kept && setup->error)
            narrow_setup(&counters->all.items[i], pair->counter, setup);
        pair->is_kept &= setup->error && is_in_time;
        keeps_any |= pair->is_kept;
        if (pair->counter && !pair->is_kept)
            counter_close(pair->counter);
    }
    return keeps_any;
}

/* An event is enabled for just the CPU time of what it counts. */
static struct setup_part cpu_time_of_setup(struct exec_split *split, const struct counters *counters)
{
    const struct counter *from_exec = split->exec_counters.all.items;

    for (size_t i = 0; i < counters->all.count && !split->seen.forks_before; i++) {
        const struct counter *counter = &counters->all.items[i];
        struct bracket bracket;

        if (split->pairs[i].is_on_some_cpus || counters->tallies.items[i].unscaled ||
            !counter_peek(from_exec, &bracket.before) || !counter_peek(counter, &bracket.whole) ||
            !counter_peek(from_exec, &bracket.after))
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
    if (split->status_file < 0 || !split->seen.has_exited || split->seen.exec_ns)
        return false;

    enum process_stage stage = process_stage(split->status_file);
    return stage == PROCESS_EXITING || (stage == PROCESS_REAPED && monotonic_ns() < split->seen.exit_ns + PROMPT_CHECK);
}

void exec_split_drain(struct exec_split *split, struct counters *counters, struct source *source)
{
    struct first_process_records *seen = &split->seen;

    if (split->recorder < 0)
        return;
    if (records_drain(split->buffer, take_record, seen))
        source->counts->never_started = has_exited_as_runtime(split);
    else
        seen->forks_after += FORKS_IF_LOST;
    /* A set-uid program loses its exec counters before it is mapped, and the records show that as an exit. */
    if (seen->has_mapped_program) {
        split_counts(split, counters);
        source->counts->exec_ns = split->exec_ns;
        source->counts->setup_cpu_ns = cpu_time_of_setup(split, counters);
    }
    if (seen->has_mapped_program || seen->has_exited || seen->forks_before > MOST_FORKS_BEFORE) {
        close_recorder(split);
        exec_split_read(split, counters); /* so that the program's counts are not scaled by the set-up's times */
    }
}

void exec_split_read(struct exec_split *split, struct counters *counters)
{
    if (split->inflation.cpu_ns > LONGEST_SETUP)
        close_recorder(split);

    bool keeps_open = split->recorder >= 0 || refine_setups(split, counters);
    if (!keeps_open)
        counters_close(&split->exec_counters);
    counters_read(counters);
    time_inflation_subtract(&split->inflation, counters);
    if (!keeps_open)
        time_inflation_close(&split->inflation);
    for (size_t i = 0; split->exec_ns && i < counters->tallies.count; i++) {
        struct tally *tally = &counters->tallies.items[i];

        if (split->pairs[i].needs_estimate)
            tally->setup = setup_by_time(&tally->count, split->setup_cpu_ns);
    }
}
