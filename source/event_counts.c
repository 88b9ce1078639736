#include "source/event_counts.h"

#include "analysis/evaluate.h"
#include "pmu/resolve.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <math.h>

#define SHARED_BACKEND_HOLDS "the shared backend holds counters on every CPU"
#define SHARED_BACKEND_REMEDY "; count with the profile that it is loaded for, or run \"oci-perf shared stop\""

static const char *describe_missing_pmus(struct arena *arena, const struct event *event, struct open_result result)
{
    strings with = {0}, without = {0};

    for (size_t i = 0; i < event->encodings.count; i++)
        *PUSH(arena, open_result_has_encoding(result, i) ? &with : &without) = event->encodings.items[i].pmu;
    if (!without.count)
        return NULL;
    return arena_printf(arena, "only %s has this event, so whatever ran on the CPUs of %s is missing",
                        join(arena, with, " and "), join(arena, without, " and "));
}

static struct event_input input_of(struct arena *arena, const struct event *event, struct open_result result)
{
    struct event opened = *event;
    struct event_input input = {.copy_of = event->copy_of};

    if (event->is_duration)
        input.tallies = INPUT_DURATION;
    if (!event_is_opened(event))
        return input;
    for (size_t i = 0; i < event->encodings.count; i++)
        input.tallies += open_result_has_encoding(result, i);
    if (result.flags & OPEN_USER_ONLY)
        opened.modifiers |= MODIFIER_USER;
    input.least = least_count_of(&opened);
    input.gap = describe_missing_pmus(arena, event, result);
    return input;
}

bool event_input_is_counted(const struct event_input *input)
{
    return input->tallies != INPUT_NONE || input->copy_of;
}

static struct number describe_event(struct arena *arena, const struct event *event, struct open_result result)
{
    struct number described = {
        .name = event->name, .unit = event->unit ?: "", .group = event->group, .scale = event->scale};

    described.status = open_result_status(arena, event, result, &described.reason);
    if (described.status != STATUS_COUNTED)
        return described;
    if (result.flags & OPEN_USER_ONLY)
        described.name = syntax_add_modifier(arena, event->name, !event->written && strchr(event->name, ':'), 'u');
    if (result.flags & OPEN_LEFT_GROUP)
        described.group = -1;
    for (size_t i = 0; i < event->encodings.count; i++)
        if (event->encodings.count > 1 && open_result_has_encoding(result, i))
            PUSH(arena, &described.pmu_counts)->pmu = event->encodings.items[i].pmu;
    return described;
}

static bool any_left_group(struct arena *arena, const char *program, const struct open_result *open_results)
{
    indexes events = program_inputs(arena, program);

    each (event, events)
        if (open_results[*event].flags & OPEN_LEFT_GROUP)
            return true;
    return false;
}

static void add_note(struct arena *arena, struct report *report, const char *note)
{
    if (note && !strings_contain(report->notes, note))
        *PUSH(arena, &report->notes) = note;
}

static bool is_counted_by_kernel(const struct event *event)
{
    const struct encoding *encoding = event->encodings.items;

    return event->encodings.count && (encoding->type == PERF_TYPE_SOFTWARE || encoding->type == PERF_TYPE_TRACEPOINT);
}

static void note_event(struct arena *arena, const struct event *event, const char *name, struct report *report)
{
    add_note(arena, report, event->remark);
    if (event->filter && !strstr(event->name, event->filter))
        add_note(arena, report, arena_printf(arena, "%s" FILTER_NOTE "%s", event->name, event->filter));
    if (event_is_clock(event) && name_has_one_level(name))
        add_note(arena, report,
                 arena_printf(arena, "%s has both user and kernel time: the kernel's clocks ignore :u and :k", name));
    if (event->modifiers & MODIFIER_GUEST && !(event->modifiers & MODIFIER_HOST) && is_counted_by_kernel(event))
        add_note(arena, report, arena_printf(arena, "%s has the host's work too: only hardware events heed :G", name));
}

void event_counts_describe(struct arena *arena, struct event_counts *counts, const struct plan *plan,
                           struct report *report)
{
    const struct open_result *open_results = counts->open_results;

    for (size_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i];
        struct open_result result = open_results[event->copy_of ? event->copy_of - 1 : i];
        struct number described = describe_event(arena, event, result);
        struct event_input *input = PUSH(arena, &counts->inputs);

        if (described.status == STATUS_COUNTED) {
            *input = input_of(arena, event, result);
            note_event(arena, event, described.name, report);
            described.status = STATUS_INVALID;
            described.reason = NO_READING_SAVED;
        }
        *PUSH(arena, &report->events) = described;
    }
    each (metric, plan->metrics)
        *PUSH(arena, &report->metrics) = (struct report_metric){
            .name = metric->name,
            .pmu = metric->pmu,
            .unit = metric->unit,
            .reason = metric->reason,
            .status = metric->status,
            .value = NAN,
            .scale = metric->scale,
            .program = metric->program,
            .threshold = metric->threshold,
            .split = metric->split || any_left_group(arena, metric->program, open_results),
        };
    report_evaluate(report);
}

size_t event_counts_tally_count(const struct event_counts *counts)
{
    size_t count = 0;

    each (input, counts->inputs)
        count += (size_t)MAX(input->tallies, 0);
    return count;
}

size_t event_counts_first_tally(const struct event_counts *counts, size_t event)
{
    size_t original = counts->inputs.items[event].copy_of ? counts->inputs.items[event].copy_of - 1 : event, first = 0;

    for (size_t i = 0; i < original; i++)
        first += (size_t)MAX(counts->inputs.items[i].tallies, 0);
    return first;
}

/* What an event's tallies say together. */
struct summary {
    struct count count;
    bool failed, evicted, overflowed;
    bool starved_on_a_pmu;
    bool unscaled;
    const char *gap, *doubt;
    struct setup_part setup;
};

static struct summary summarize(const struct tally *tallies, size_t count, const char *gap)
{
    struct summary summary = {.gap = gap, .setup.is_known = true};

    for (const struct tally *tally = tallies; tally < tallies + count; tally++) {
        count_add(&summary.count, &tally->count);
        summary.failed |= tally->failed;
        summary.evicted |= tally->evicted;
        summary.starved_on_a_pmu |= tally->unseen_ns && !tally->unscaled;
        summary.unscaled |= tally->unscaled;
        summary.gap = summary.gap ?: tally->gap;
        summary.doubt = summary.doubt ?: tally->doubt;
        summary.setup.is_known &= tally->setup.is_known;
        summary.setup.value += tally->setup.value;
        summary.setup.error += tally->setup.error;
    }
    summary.setup.value = MIN(summary.setup.value, summary.count.value);
    summary.overflowed = count_has_overflowed(&summary.count);
    if (summary.unscaled)
        summary.count.enabled_ns /= count; /* a task's event is enabled on all its PMUs at once */
    return summary;
}

/* NULL unless the event was never counted although the container ran, or may have. */
static const char *why_starved(const struct summary *summary, const struct event_counts *counts)
{
    bool has_waited = summary->count.enabled_ns || summary->evicted;

    if (summary->count.running_ns)
        return NULL;
    if (has_waited && counts->competes_with_shared)
        return "it never got a counter: " SHARED_BACKEND_HOLDS SHARED_BACKEND_REMEDY;
    if (has_waited)
        return "it never got a counter: its group does not fit beside the NMI watchdog, pinned events and any shared "
               "backend, or the run was too short for its turn";
    if (summary->gap)
        return summary->gap;
    return summary->failed
               ? "no CPU that the container ran on could be read, as when a pinned event finds no counter free"
               : NULL;
}

static const char *why_incomplete(const struct summary *summary, const struct event_input *input,
                                  const struct event_counts *counts)
{
    if (summary->failed)
        return "a CPU's counter could not be read, stopped when that CPU went offline, or missed a switch or a move";
    if (summary->evicted && counts->competes_with_shared)
        return "it is pinned, and lost its counter on a CPU: " SHARED_BACKEND_HOLDS SHARED_BACKEND_REMEDY;
    if (summary->evicted)
        return "it is pinned, and lost its counter on a CPU";
    if (summary->gap)
        return summary->gap;
    if (input->gap)
        return input->gap;
    if (summary->overflowed)
        return COUNT_OVERFLOW_REASON;
    if (summary->starved_on_a_pmu)
        return "it never got a counter on one kind of core";
    if (summary->unscaled && count_coverage(&summary->count) < 0.99)
        return "it was counted for part of the time, and cannot be scaled across kinds of core";
    return NULL;
}

static const char *why_scaled(const struct summary *summary, const struct event_counts *counts)
{
    if (summary->unscaled || (summary->count.value == summary->count.raw && !was_multiplexed(&summary->count)))
        return summary->doubt;
    if (counts->competes_with_shared)
        return "an estimate, scaled up from the time that it had a counter: " SHARED_BACKEND_HOLDS
            SHARED_BACKEND_REMEDY;
    return "an estimate: it shared a counter, and is scaled up from the time that it had one";
}

/* An idle CPU's time passes without cycles, and without any work in user space. */
static enum least_count least_of(const struct event_input *input, const struct event_counts *counts)
{
    if (!counts->includes_idle_time)
        return input->least;
    return input->least > LEAST_SOME ? LEAST_SOME : MIN(input->least, LEAST_UNKNOWN);
}

static enum status judge(const struct summary *summary, const struct event_input *input,
                         const struct event_counts *counts, const char **reason)
{
    const char *why_implausible = NULL;
    enum status plausibility = least_count_judge(least_of(input, counts), &summary->count, &why_implausible);

    *reason = why_starved(summary, counts);
    if (*reason)
        return STATUS_STARVED;
    *reason = why_implausible;
    if (*reason)
        return plausibility;
    *reason = why_incomplete(summary, input, counts);
    if (*reason)
        return STATUS_INCOMPLETE;
    *reason = why_scaled(summary, counts);
    return *reason ? STATUS_SCALED : STATUS_COUNTED;
}

static void set_event(const struct event_input *input, const struct event_counts *counts, const struct tally *tallies,
                      struct number *event)
{
    struct summary summary = summarize(tallies, (size_t)input->tallies, counts->gap);

    event->count = summary.count;
    event->setup = summary.setup;
    event->status = judge(&summary, input, counts, &event->reason);
    for (size_t i = 0; i < MIN((size_t)input->tallies, event->pmu_counts.count); i++)
        event->pmu_counts.items[i].count = tallies[i].count;
}

void event_counts_emit(const struct event_counts *counts, struct emitter *out)
{
    SCOPED_ARENA(scratch);
    struct report *report = out->report;
    uint64_t duration_ns = out->duration_ns;
    size_t *first_tallies = NEW(&scratch, size_t, counts->inputs.count), next_tally = 0;

    if (counts->exec_ns)
        report->setup = (struct setup_part){true, MIN(excess(counts->exec_ns, out->started_ns), duration_ns), 0};
    report->never_started |= counts->never_started;
    if (counts->tallies.count)
        report->cpu_spread = tally_cpu_spread(counts->tallies.items);
    each (snapshot, counts->snapshots)
        out->readings += snapshot_is_new(out, snapshot);
    for (size_t i = 0; i < counts->inputs.count; i++) {
        const struct event_input *input = &counts->inputs.items[i];
        struct number *event = &report->events.items[i];
        uint64_t before = event->count.value;
        if (input->tallies == INPUT_DURATION) {
            event->count = (struct count){duration_ns, duration_ns, duration_ns, duration_ns};
            event->setup = report->setup;
            event->status = STATUS_COUNTED;
            event->reason = NULL;
        } else if (event_input_is_counted(input) && counts->tallies.count) {
            size_t original = input->copy_of ? input->copy_of - 1 : i;
            first_tallies[i] = next_tally;
            next_tally += (size_t)input->tallies;
            input = &counts->inputs.items[original];
            set_event(input, counts, &counts->tallies.items[first_tallies[original]], event);
            emit_timeline(out, event, before,
                          (struct snapshot_columns){counts->snapshots, first_tallies[original], (size_t)input->tallies,
                                                    (double)event->count.value / (double)MAX(event->count.raw, 1)});
        }
    }
}

void event_counts_save(const struct event_counts *counts, struct json_writer *writer)
{
    put_array(writer, "sources"); /* the stored name of each input's `tallies` */
    each (input, counts->inputs)
        put_index(writer, NULL, input->tallies);
    end_array(writer);
    put_array(writer, "feeds");
    each (input, counts->inputs) {
        if (!input->copy_of && !input->least && !input->gap)
            continue;
        put_object(writer, NULL);
        put_u64(writer, "event", (uint64_t)(input - counts->inputs.items));
        put_u64(writer, "copy_of", input->copy_of);
        put_u64(writer, "least", input->least);
        put_string(writer, "gap", input->gap);
        end_object(writer);
    }
    end_array(writer);
}

void event_counts_restore(struct arena *arena, struct event_counts *counts, const struct json *state)
{
    json_each (saved, json_get(state, "sources")) {
        uint64_t tallies;

        PUSH(arena, &counts->inputs)->tallies =
            json_u64(saved, &tallies) ? (int)MIN(tallies, UCHAR_MAX) : INPUT_DURATION;
    }
    json_each (saved, json_get(state, "feeds")) {
        uint64_t index = json_get_u64(saved, "event"), least = json_get_u64(saved, "least");
        uint64_t copy_of = json_get_u64(saved, "copy_of");

        if (index >= counts->inputs.count)
            continue;
        if (copy_of && copy_of <= index && counts->inputs.items[copy_of - 1].tallies > 0)
            counts->inputs.items[index].copy_of = copy_of;
        counts->inputs.items[index].least = (enum least_count)MIN(least, LEAST_CYCLES);
        counts->inputs.items[index].gap = json_get_string(saved, "gap");
    }
}
