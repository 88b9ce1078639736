#include "analysis/mismatch.h"

#include "base/clock.h"
#include "metrics/program.h"

/* Compares the hosts' CPUs, or else their kernels. */
static const char *mismatch_of_hosts(struct arena *arena, const struct side *first, const struct side *other,
                                     bool of_cpus)
{
    const char *in_other = of_cpus ? other->runs.items->host.cpu : other->runs.items->host.kernel;

    each (run, first->runs) {
        const char *in_first = of_cpus ? run->host.cpu : run->host.kernel;

        if (in_other && in_first && !same(in_first, in_other))
            return arena_printf(arena, "A ran on another %s (%s) than %s (%s), which alone may change the numbers",
                                of_cpus ? "CPU" : "kernel", in_first, other->letter, in_other);
    }
    return NULL;
}

const char *mismatch_of_cpus(struct arena *arena, const struct side *first, const struct side *other)
{
    return mismatch_of_hosts(arena, first, other, true);
}

const char *mismatch_of_delays(struct arena *arena, const struct side *first, const struct side *other)
{
    uint64_t first_ns = first->runs.items->delay_ns, other_ns = other->runs.items->delay_ns;

    if (first_ns == other_ns)
        return NULL;
    return arena_printf(arena, "-D has left out %s of A, but %s of %s",
                        first_ns ? duration_format(arena, first_ns) : "nothing",
                        other_ns ? duration_format(arena, other_ns) : "nothing", other->letter);
}

/* The note in which a report gives the filter of that event; NULL if it has none. */
static const char *filter_note(struct arena *arena, const struct report *run, const char *event)
{
    const char *start = arena_printf(arena, "%s" FILTER_NOTE, event);

    each (note, run->notes)
        if (starts_with(*note, start))
            return *note;
    return NULL;
}

const char *mismatch_of_filters(struct arena *arena, const struct side *first, const struct side *other,
                                const char *name)
{
    const struct report *a = first->runs.items, *b = other->runs.items;
    const struct report_metric *metric = report_find_metric(a, name);
    strings events = metric ? metric_input_names(arena, a, metric) : (strings){&name, 1};

    each (event, events)
        if (!same(filter_note(arena, a, *event), filter_note(arena, b, *event)))
            return arena_printf(arena, "%s has another filter in A than in %s", *event, other->letter);
    return NULL;
}

bool runs_are_of_other_jobs(const struct report *a, const struct report *b)
{
    SCOPED_ARENA(scratch);

    if (a->series && same(a->series, b->series))
        return false;
    if (report_is_sum(a) || report_is_sum(b))
        return !same(a->container.name, b->container.name);
    if (a->title && b->title && !same(job_name(&scratch, a), job_name(&scratch, b)))
        return true;
    if (a->container.image && b->container.image &&
        !same(image_repository(&scratch, a->container.image), image_repository(&scratch, b->container.image)))
        return true;
    return a->limits.are_known && b->limits.are_known &&
           (a->limits.cpus != b->limits.cpus || a->limits.memory_bytes != b->limits.memory_bytes);
}

const char *mismatch_within(struct arena *arena, const struct side *side)
{
    each (run, side->runs)
        if (runs_are_of_other_jobs(side->runs.items, run))
            return arena_printf(arena, "the runs of %s are not of one job: their titles, images or limits differ",
                                side->letter);
    return NULL;
}

/* A compiled formula refers to events by position. This renumbers them to their positions in `target`. */
static const char *program_for(struct arena *arena, const struct report *run, const char *program,
                               const struct report *target)
{
    size_t *positions = NEW(arena, size_t, run->events.count);
    indexes inputs = program_inputs(arena, program);

    each (input, inputs) {
        if (*input >= run->events.count)
            continue;
        while (positions[*input] < target->events.count &&
               !same(target->events.items[positions[*input]].name, run->events.items[*input].name))
            positions[*input]++;
    }
    return program_renumber(arena, program, positions, run->events.count);
}

const char *mismatch_of_formulas(struct arena *arena, const struct side *first, const struct side *other,
                                 const char *label)
{
    SCOPED_ARENA(scratch);
    const struct report *a = first->runs.items, *b = other->runs.items;
    const struct report_metric *of_a = report_find_metric(a, label), *of_b = report_find_metric(b, label);

    if (!of_a || !of_b || !of_a->program || !of_b->program ||
        same(program_for(&scratch, a, of_a->program, a), program_for(&scratch, b, of_b->program, a)))
        return NULL;
    return arena_printf(arena, "%s has another formula in A than in %s", label, other->letter);
}

static void add_if_any(struct arena *arena, strings *sentences, const char *sentence)
{
    if (sentence)
        *PUSH(arena, sentences) = sentence;
}

void mismatches_add(struct arena *arena, const struct side *first, const struct side *other, strings *sentences)
{
    add_if_any(arena, sentences, mismatch_of_cpus(arena, first, other));
    add_if_any(arena, sentences, mismatch_of_hosts(arena, first, other, false));
    add_if_any(arena, sentences, mismatch_of_delays(arena, first, other));
    each (metric, first->runs.items->metrics)
        add_if_any(arena, sentences, mismatch_of_formulas(arena, first, other, metric_label(arena, metric)));
}
