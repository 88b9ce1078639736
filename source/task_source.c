/* Perf fds on the container's first process, which its children inherit. An ordinary user may have these. */
#include "source/counters.h"
#include "source/source.h"

static enum attach_result prepare(struct source *source, const struct source_target *target, struct error *error)
{
    (void)error;
    source->fds = MAX(target->plan->events.count, 1);
    return ATTACH_OK;
}

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    struct counters *counters = NEW(source->arena, struct counters, 1);
    const struct target counted = {.kind = TARGET_TASK, .pid = target->pid};

    source->state = counters;
    if (counters_open(source->arena, target->plan, counted, counters, error) < 0)
        return ATTACH_FAILED;
    source->openings = counters->openings;
    source->tallies = counters->tallies;
    source->note =
        "counted by following the first process and its children: what enters the container later, as with "
        "\"podman exec\", is not seen; nor is a process once it runs a set-uid or unreadable program, "
        "nor anything after the first process ends; nor is kernel time, where an event's name ends in \":u\"";
    return ATTACH_OK;
}

static bool is_empty(struct source *source)
{
    (void)source;
    return true;
}

static enum read_result read_counters(struct source *source)
{
    counters_read(source->state);
    return READ_OK;
}

static void detach(struct source *source)
{
    counters_close(source->state);
}

const struct source_type task_source = {
    .name = "task",
    .needs_keeper = true,
    .prepare = prepare,
    .attach = attach,
    .is_empty = is_empty,
    .read = read_counters,
    .detach = detach,
};
