#include "stacks/results.h"

#include "base/clock.h"
#include "base/units.h"
#include "stacks/critical_path.h"
#include "stacks/stack_rows.h"
#include "stacks/system_calls.h"

/* A table is incomplete if more than this share of it has no samples. */
#define TOLERATED_SHARE 0.05
#define LOST_PROCESSES "records of new processes were lost, since the machine was too busy"

static void mark_incomplete(struct table *table, const char *reason)
{
    if (table->status < STATUS_INCOMPLETE) {
        table->status = STATUS_INCOMPLETE;
        table->reason = reason;
    }
}

static const char *only_the_start(const struct recording *recording, uint64_t until_ns, const char *because)
{
    return arena_printf(recording->arena, "it covers only the first %s, since %s",
                        duration_format(recording->arena, excess(until_ns, recording->started_ns)), because);
}

static void mark_if_full(const struct recording *recording, struct table *table)
{
    if (recording->is_full)
        mark_incomplete(table, only_the_start(recording, recording->ended_ns,
                                              "the container had too many different stacks or threads"));
}

static void add_unknown(struct recording *recording, enum weight weight, const char *what, uint64_t amount)
{
    struct stack_store *store = &recording->store;
    struct location *location = stack_store_named_location(store, FRAME_UNKNOWN, NULL, what);
    const char *name = stack_store_name(store, arena_printf(store->arena, "(%s)", what));

    stack_store_add(store, name, name, (location_list){&location, 1})->weights[weight] += amount;
}

static const char *why_not_sampled(const struct recording *recording, const struct sampling *sampling)
{
    if (sampling->lacks_kernel)
        return "only root may sample the kernel, and processes that run for under 2 ms";
    return recording->follows_tasks ? "a process that runs for under 2 ms gets none"
                                    : "the kernel or the hypervisor delayed the samples";
}

/* What the event has counted beyond its samples gets a row, so that the shares are of the true total. */
static void account_for_gaps(struct recording *recording, enum weight weight, struct table *table)
{
    const struct sampling *sampling = &recording->samplings[weight];
    uint64_t period = weight == WEIGHT_CPU_TIME ? STACK_PERIOD_NS : sampling->seen_weight / MAX(sampling->samples, 1);
    uint64_t missing = excess(sampling->counted, sampling->seen_weight);
    /* Each CPU has begun a period, for which a sample would still have come. */
    uint64_t usual = period * recording->request->cpus.count;

    /* A tick is about as long as two periods. */
    if ((double)(2 * sampling->throttles) > TOLERATED_SHARE * (double)sampling->samples)
        mark_incomplete(table,
                        arena_printf(recording->arena,
                                     "the kernel stopped the event %s times, since it gave too many samples at once",
                                     number_grouped(recording->arena, sampling->throttles)));
    if (sampling->lost) {
        uint64_t lost_weight = weight == WEIGHT_CPU_TIME ? sampling->lost * period : missing;

        add_unknown(recording, weight, "lost samples", lost_weight);
        missing = excess(missing, lost_weight);
        mark_incomplete(table,
                        arena_printf(recording->arena, "%s of %s samples were lost, since the machine was too busy",
                                     number_grouped(recording->arena, sampling->lost),
                                     number_grouped(recording->arena, sampling->lost + sampling->samples)));
    }
    if (missing > usual && (double)missing > TOLERATED_SHARE * (double)sampling->counted &&
        !recording->request->delay_ns) {
        add_unknown(recording, weight, NOT_SAMPLED, missing);
        mark_incomplete(table, arena_printf(recording->arena, "%.0f%% of it has no samples: %s",
                                            100 * (double)missing / (double)sampling->counted,
                                            weight == WEIGHT_EVENT
                                                ? "the event came too seldom, or had to share a hardware counter"
                                                : why_not_sampled(recording, sampling)));
    }
}

static struct table stacks_of(struct recording *recording, enum weight weight)
{
    struct arena *arena = recording->arena;
    const struct sampling *sampling = &recording->samplings[weight];
    struct table table = {weight == WEIGHT_EVENT ? event_stacks_table : stacks_table, sampling->status,
                          .reason = sampling->reason};

    if (!status_has_value(table.status))
        return table;
    table.status = STATUS_SCALED;
    mark_if_full(recording, &table);
    account_for_gaps(recording, weight, &table);
    if (recording->has_lost_processes)
        mark_incomplete(&table, LOST_PROCESSES);

    const char *event = weight == WEIGHT_EVENT ? recording->request->event->name : NULL;
    bool is_thinned = stack_rows_add(arena, &recording->store, weight, event, recording->request->runs, &table);
    if (!table.reason)
        table.reason = arena_printf(arena, "an estimate from %s sample%s%s", number_grouped(arena, sampling->samples),
                                    sampling->samples == 1 ? "" : "s",
                                    is_thinned ? ", of whose rare stacks only some are kept" : "");
    return table;
}

static struct table threads_of(struct arena *arena, const struct table *stacks)
{
    struct table threads = {threads_table, stacks->status, .reason = stacks->reason};

    each (row, stacks->rows)
        table_add_row(arena, &threads,
                      (struct table_row){{row->cells[STACK_THREAD] ?: threads_table.rest}, row->value});
    return threads;
}

static struct table processes_of(const struct recording *recording)
{
    struct table table = {processes_table, .status = STATUS_COUNTED};

    each (process, recording->processes.all)
        if ((*process)->parent_command)
            table_add_row(recording->arena, &table,
                          (struct table_row){{(*process)->command, (*process)->parent_command}, 1});
    mark_if_full(recording, &table);
    if (recording->has_lost_processes)
        mark_incomplete(&table, LOST_PROCESSES);
    return table;
}

/*
 * A job ends with its first thread. A running container has no end to work back from, so its busiest thread stands
 * in. If that has ended meanwhile, it covers only a part of the time, and the thread that started it stands in.
 */
static const struct thread_history *leading_thread(struct recording *recording)
{
    const struct thread_history *busiest = NULL;

    if (recording->first_pid)
        return history_thread(&recording->history, recording->first_pid);
    each (item, recording->history.threads) {
        const struct thread_history *thread = *item;

        if (!busiest || (ORDER(thread->cpu_samples.count, busiest->cpu_samples.count)
                             ?: ORDER(thread->sleeps.count, busiest->sleeps.count)) > 0)
            busiest = thread;
    }
    while (busiest && busiest->creator && busiest->ended_ns < recording->ended_ns)
        busiest = busiest->creator;
    return busiest;
}

static struct table sleeps_of(struct recording *recording)
{
    struct table table = {sleeps_table, recording->sleeps_status, .reason = recording->sleeps_reason};
    const struct thread_history *thread = recording->bpf ? leading_thread(recording) : NULL;

    if (!recording->bpf)
        return table;
    if (!thread)
        return (struct table){sleeps_table, STATUS_UNDEFINED, .reason = "no thread woke up while it was recorded"};
    table.status = STATUS_SCALED;
    table.reason = recording->first_pid ? "an estimate, from the chain of threads that woke each other"
                                        : "an estimate, from the busiest thread and the threads that woke it";
    critical_path_add_rows(recording->arena, &recording->history, thread, recording->started_ns,
                           MIN(MIN(thread->ended_ns, recording->ended_ns), recording->history_ended_ns), &table);
    if (recording->history_ended_ns != NEVER)
        mark_incomplete(
            &table, only_the_start(recording, recording->history_ended_ns, "the container's threads slept too often"));
    mark_if_full(recording, &table);
    if (recording->lost_sleeps)
        mark_incomplete(&table, arena_printf(recording->arena,
                                             "%s records of sleeps and wakes were lost, since the machine was too busy",
                                             number_grouped(recording->arena, recording->lost_sleeps)));
    return table;
}

table_list results_of_failure(struct arena *arena, const struct stack_request *request, enum status status,
                              const char *reason)
{
    const struct table_type *const types[] = {&stacks_table, &threads_table, &sleeps_table, &event_stacks_table};
    table_list tables = {0};

    for (size_t i = 0; i < LENGTH(types) - !request->event; i++)
        *PUSH(arena, &tables) = (struct table){*types[i], status, .reason = arena_strdup(arena, reason)};
    return tables;
}

table_list results_of_recording(struct recording *recording)
{
    struct arena *arena = recording->arena;
    const struct sampling *cpu_time = &recording->samplings[WEIGHT_CPU_TIME];
    table_list tables = {0};

    if (!status_has_value(cpu_time->status))
        return results_of_failure(arena, recording->request, cpu_time->status, cpu_time->reason);
    if (recording->started_ns >= recording->ended_ns)
        return results_of_failure(arena, recording->request, STATUS_UNDEFINED,
                                  "the container's program did not run while it was recorded");

    const struct table stacks = stacks_of(recording, WEIGHT_CPU_TIME);
    *PUSH(arena, &tables) = stacks;
    if (recording->request->event)
        *PUSH(arena, &tables) = stacks_of(recording, WEIGHT_EVENT);
    *PUSH(arena, &tables) = threads_of(arena, &stacks);
    *PUSH(arena, &tables) = sleeps_of(recording);
    *PUSH(arena, &tables) = processes_of(recording);
    /* A 32-bit program has other numbers for its system calls. */
    if (recording->bpf && recording->request->counts_system_calls && !recording->has_32_bit_code) {
        struct table *calls = PUSH(arena, &tables);

        *calls = (struct table){system_calls_table, STATUS_SCALED,
                                .reason = "it includes the last steps of the runtime's set-up"};
        system_calls_add_rows(arena, recording->bpf, calls);
        mark_if_full(recording, calls);
    }
    return tables;
}
