/* The task backend: perf fds on the container's first process, which its children inherit. It needs no privilege. */
#include "base/clock.h"
#include "counters/counters.h"
#include "counters/exec_sessions.h"
#include "counters/exit_loss.h"
#include "counters/process_tree.h"
#include "source/exec_split.h"
#include "source/source.h"

struct task_state {
    struct counters counters;
    enum exit_loss *losses; /* one for each tally */
    struct process_tree tree;
    struct exec_split split;
    struct exec_sessions sessions;
    const char *initial_gap; /* why counts may be too low, if `attach` already knew; or NULL */
};

static enum attach_result prepare(struct source *source, const struct source_target *target, struct error *error)
{
    (void)error;
    source->fds = target->plan->events.count + target->online.count;
    return ATTACH_OK;
}

static bool has_thread(pid_list threads, pid_t wanted)
{
    each (thread, threads)
        if (*thread == wanted)
            return true;
    return false;
}

static bool has_new_thread(pid_t pid, pid_list known)
{
    SCOPED_ARENA(scratch);
    pid_list now = process_tree_threads(&scratch, pid);

    each (thread, now)
        if (!has_thread(known, *thread))
            return true;
    return false;
}

/* A thread that starts meanwhile may or may not inherit the counters, so then all are opened again. */
static int open_on_all_threads(struct source *source, const struct source_target *target, struct target *counted,
                               struct error *error)
{
    enum { ATTEMPTS = 20 };
    struct task_state *state = source->state;

    for (int attempt = 1;; attempt++) {
        counted->threads = process_tree_threads(source->arena, target->pid);
        if (counters_open(source->arena, target->plan, *counted, &state->counters, error) < 0)
            return -1;
        if (!has_new_thread(target->pid, counted->threads))
            return 0;
        if (attempt == ATTEMPTS)
            break;
        counters_close(&state->counters);
    }
    state->initial_gap = "it may be too low: threads or children were started while the counters were being opened";
    return 0;
}

static int open_counters(struct source *source, const struct source_target *target, pid_list *threads,
                         struct error *error)
{
    struct task_state *state = source->state;
    struct target counted = {.kind = TARGET_TASK, .pid = target->pid};

    if (target->follows_all_threads) {
        int result = open_on_all_threads(source, target, &counted, error);

        *threads = counted.threads;
        return result;
    }
    *PUSH(source->arena, threads) = target->pid;
    if (target->is_running)
        state->initial_gap = "threads and children that the container had before counting began are missing";
    return counters_open(source->arena, target->plan, counted, &state->counters, error);
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    struct task_state *state = NEW(source->arena, struct task_state, 1);
    struct counters *counters = &state->counters;
    pid_list threads = {0};
    struct error problem;

    source->state = state;
    state->split = EXEC_SPLIT_NONE;
    state->sessions = (struct exec_sessions)EXEC_SESSIONS_UNWATCHED;
    if (open_counters(source, target, &threads, error) < 0)
        return ATTACH_FAILED;
    state->losses = NEW(source->arena, enum exit_loss, counters->all.count);
    for (size_t i = 0; i < counters->all.count; i++) {
        size_t event = counters->all.items[i].event;

        state->losses[i] = exit_loss_of(&target->plan->events.items[event], counters->open_results[event]);
    }
    if (process_tree_follow(source->arena, threads, target->online, &state->tree, &problem) < 0 && !state->initial_gap)
        state->initial_gap = arena_printf(source->arena, "it may be too low: %s", problem.message);
    if (target->awaits_exec)
        exec_split_open(source->arena, target, counters, &state->split);

    source_take_counters(source, target, counters);
    each (fd, state->tree.fds)
        source_add_waker(source, *fd);
    source_add_waker(source, state->split.recorder);

    bool sees_execs = target->container && exec_sessions_watch(target->pid, target->container->id, &state->sessions);
    source->note = arena_printf(source->arena,
                                "counted by following the first process and its children%s; the kernel's work is not "
                                "seen where the name of an event other than a clock ends in \":u\"",
                                sees_execs ? "" : ", and not what enters the container later, as with \"runc exec\"");
    return ATTACH_OK;
}

static void drain(struct source *source)
{
    struct task_state *state = source->state;

    exec_split_drain(&state->split, &state->counters, source);
    process_tree_drain(&state->tree);
}

static bool is_empty(struct source *source)
{
    struct task_state *state = source->state;

    return process_tree_has_ended(&state->tree);
}

static const char *find_gap(struct task_state *state)
{
    bool has_lost_counters = process_tree_has_lost_counters(&state->tree);

    if (state->tree.has_lost_records)
        return "it may be too low: processes came and went too fast to tell whether each kept its counters";
    if (has_lost_counters)
        return "a process ran a program that is set-uid, has file capabilities or cannot be read, and the kernel "
               "stopped counting it there";
    if (exec_sessions_any(&state->sessions))
        return "\"podman exec\" or a health check ran a process in the container, which the task backend cannot count";
    return state->initial_gap;
}

#define EXITS_UNSEEN "the task backend, unlike root's, misses the end of each child's exit"

/* Ignores a loss of under 1%, or of under a millisecond. */
static void mark_exit_loss(struct tally *tally, enum exit_loss loss, const struct process_tree *tree)
{
    uint64_t lost_ns = tree->processes * EXIT_COST_NS, counted_ns = tally->count.enabled_ns;

    tally->gap = tally->doubt = NULL;
    if (loss == LOSES_A_SWITCH && tree->processes + tree->threads > tally->count.value / 100)
        tally->gap = EXITS_UNSEEN ", and so a switch or more for each";
    if (loss != LOSES_KERNEL_TIME || lost_ns <= MILLISECOND)
        return;
    if (lost_ns > counted_ns / 20)
        tally->gap = EXITS_UNSEEN ", which here may be well over 5% of the work";
    else if (lost_ns > counted_ns / 100)
        tally->doubt = "an estimate, a few percent low: " EXITS_UNSEEN;
}

static enum read_result read_counters(struct source *source)
{
    struct task_state *state = source->state;

    exec_split_read(&state->split, &state->counters);
    source->counts->gap = find_gap(state);
    for (size_t i = 0; i < source->counts->tallies.count; i++)
        mark_exit_loss(&source->counts->tallies.items[i], state->losses[i], &state->tree);
    return READ_OK;
}

static void detach(struct source *source)
{
    struct task_state *state = source->state;

    exec_sessions_close(&state->sessions);
    exec_split_close(&state->split);
    counters_close(&state->counters);
    process_tree_close(&state->tree);
}

const struct source_type task_source = {
    .name = "task",
    .needs_keeper = true,
    .prepare = prepare,
    .attach = attach,
    .drain = drain,
    .is_empty = is_empty,
    .read = read_counters,
    .emit = source_emit_events,
    .detach = detach,
};
