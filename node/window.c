#include "node/window.h"

#include "analysis/evaluate.h"
#include "analysis/interval.h"
#include "analysis/repeats.h"
#include "base/clock.h"

#include <math.h>
#include <search.h>

/* Reading all live runs takes about this long, so a reading this close to the window's edge is current. */
#define READING_SLACK (20 * MILLISECOND)
/* A shorter stretch may be nothing but the container's start, and tells little of the time after it. */
#define SHORTEST_SAMPLE SECOND

void window_free(struct window *window)
{
    run_set_free(&window->added);
    nesting_free(&window->nesting);
    arena_tree_free(&window->containers_by_name);
    arena_free(&window->arena);
}

static int compare_run_ids(const void *a, const void *b)
{
    return strcmp(((const struct report *)a)->run_id, ((const struct report *)b)->run_id);
}

void window_begin(struct window *window, uint64_t start_ns, struct arena *arena, report_list live)
{
    window_free(window);
    *window = (struct window){.start_ns = start_ns, .baselines = live};
    SORT(window->baselines, compare_run_ids);
    each (baseline, window->baselines)
        nesting_add(&window->nesting, NULL, baseline);
    arena_adopt(&window->arena, arena);
    window->sum = sum_new(&window->arena);
}

static const struct report *find_baseline(const struct window *window, const struct report *report)
{
    const report_list *baselines = &window->baselines;

    return baselines->count ? bsearch(report, baselines->items, baselines->count, sizeof *report, compare_run_ids)
                            : NULL;
}

static uint64_t age_of(const struct report *report, const struct moment *now)
{
    if (report->boot.id && same(report->boot.id, now->boot_id))
        return excess(now->boot_ns, report->boot.started_ns);
    return excess(now->wall_ns, report->started);
}

static uint64_t age_at_start(const struct window *window, const struct report *report, const struct moment *now)
{
    return excess(age_of(report, now), excess(now->monotonic_ns, window->start_ns));
}

bool window_overlaps(const struct window *window, const struct report *report, const struct moment *now)
{
    return report->duration_ns >= age_at_start(window, report, now);
}

/* The end of a run's timeline, as a sample for a run that has not been read since the window began. */
static struct report latest_stretch(struct arena *arena, const struct report *report, uint64_t duration_ns)
{
    uint64_t offset = excess(report->duration_ns, MAX(duration_ns, SHORTEST_SAMPLE));
    struct report stretch = report_since_time(arena, report, report->started + offset);

    for (enum resource i = 0; i < stretch.resources.count; i++)
        if (resource_is_kill_or_refusal(i))
            stretch.resources.items[i].count.value = 0;
    return stretch;
}

/* A run that is known only from checkpoints was not read at the window's edges, so its part may be extrapolated. */
static struct report part_in_window(struct arena *arena, const struct window *window, const struct report *report,
                                    const struct moment *now)
{
    const struct report *baseline = find_baseline(window, report);
    bool is_running = report->outcome == OUTCOME_RUNNING;
    uint64_t from = age_at_start(window, report, now);
    uint64_t alive_ns = excess(is_running ? age_of(report, now) : report->duration_ns, from);
    struct report part =
        baseline ? report_since(arena, report, baseline) : report_since_time(arena, report, report->started + from);

    if (MAX(alive_ns, part.duration_ns) - MIN(alive_ns, part.duration_ns) <= READING_SLACK + alive_ns / 100)
        return part;
    if (!part.duration_ns && report->duration_ns >= SHORTEST_SAMPLE)
        part = latest_stretch(arena, report, alive_ns);
    if (part.duration_ns && part.duration_ns >= MIN(SHORTEST_SAMPLE, alive_ns / 2))
        report_extrapolate(&part, alive_ns, "an estimate from the run's last checkpoints");
    else
        report_mark_incomplete(&part, "the run has no recent checkpoint");
    return part;
}

static struct sample number_of(struct report *report, const char *name)
{
    struct sample sample = sample_of_run(report, name);

    if (!status_has_value(sample.status))
        sample.mean = 0;
    return sample;
}

static struct sample cpu_time_of(struct report *report)
{
    struct sample clock = number_of(report, "task-clock");
    const struct sample user = number_of(report, "cpu_user"), system = number_of(report, "cpu_system");
    enum status accounted = MAX(user.status, system.status);

    /* Prefers the cgroup's CPU time, which leaves out steal time, as a CPU limit does. */
    if (status_has_value(accounted) && accounted <= clock.status)
        return (struct sample){.status = accounted, .mean = user.mean + system.mean};
    if (status_has_value(clock.status))
        return clock;
    /* Whatever an event counts, it is enabled for just the container's CPU time. */
    each (event, report->events)
        if (status_has_value(event->status) && event->count.enabled_ns && !same(event->name, "duration_time"))
            return (struct sample){.status = event->status, .mean = (double)event->count.enabled_ns};
    return clock;
}

static int compare_names(const void *left, const void *right)
{
    const struct top_container *a = left, *b = right;

    return strcmp(a->namespace, b->namespace) ?: strcmp(a->pod, b->pod) ?: strcmp(a->name, b->name);
}

static struct top_container *entry_of(struct window *window, const struct report *report)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = &window->arena;
    const struct top_container key = {report->container.pod.namespace ?: "", report->container.pod.name ?: "",
                                      .name = report_title(&scratch, report)};
    struct top_container *const *found = tfind(&key, &window->containers_by_name, compare_names);

    if (found)
        return *found;

    struct top_container *entry = NEW(arena, struct top_container, 1);
    entry->namespace = arena_strdup(arena, key.namespace);
    entry->pod = arena_strdup(arena, key.pod);
    entry->name = arena_strdup(arena, key.name);
    tsearch(entry, &window->containers_by_name, compare_names);
    *PUSH(arena, &window->containers) = entry;
    return entry;
}

/* A stall of under 1% is noise, which must not reorder the list. */
static double lost_ns(const struct report *part)
{
    const struct stalls stalls = stalls_of(part);
    double sum = 0;

    for (enum stall stall = 0; stall < STALL_COUNT; stall++)
        sum += stalls.ns[stall] >= (double)part->duration_ns / 100 ? stalls.ns[stall] : 0;
    return fmin(sum, (double)part->duration_ns);
}

static void add_to_container(struct window *window, struct report *part, incident_list now)
{
    const struct sample cpu_time = cpu_time_of(part), ipc = number_of(part, "ipc");
    const struct number *cycles = report_find_count(part, "cycles");

    if (!(cpu_time.mean > 0) && !now.count)
        return;

    struct top_container *entry = entry_of(window, part);
    entry->cpu_seconds += cpu_time.mean / SECOND;
    entry->lost_seconds += lost_ns(part) / SECOND;
    entry->now = now.count ? cause_name(now.items->cause) : entry->now;
    entry->throttled_seconds += number_of(part, "cpu_throttled").mean / SECOND;
    entry->memory_peak = fmax(entry->memory_peak, number_of(part, "memory_peak").mean);
    entry->is_estimate |= cpu_time.status != STATUS_COUNTED;
    if (cycles && ipc.status <= STATUS_SCALED) {
        entry->cycles += number_value(cycles);
        entry->instructions += number_value(cycles) * ipc.mean;
    }
}

/* Whether its container ran in the window before the run began, or may have after it ended. */
static bool has_gap(const struct window *window, const struct report *report, const struct moment *now)
{
    bool began_late = report->outcome == OUTCOME_RUNNING && report->reason;

    return report->outcome == OUTCOME_PARTIAL || (began_late && !age_at_start(window, report, now));
}

void window_add(struct window *window, const struct report *report, const struct moment *now)
{
    SCOPED_ARENA(scratch);

    struct run_seen seen = run_set_add(&window->added, report);
    window->is_inexact |= seen.tells_more;
    if (!seen.is_new)
        return;
    if (report->outcome == OUTCOME_SKIPPED) {
        window->skipped++;
        return;
    }

    struct report part = part_in_window(&scratch, window, report, now);
    part.tables.count = 0; /* a baseline keeps no tables, so these would be the whole run's */

    finding_list findings = findings_of_whole(&scratch, age_at_start(window, report, now) ? &part : report);
    each (finding, findings)
        window->findings[finding->cause]++;
    each (present, report->incidents.now)
        window->now[present->cause]++;
    if (has_gap(window, report, now))
        report_mark_incomplete(&part, "the run covers only a part of its container's time");
    window->counted++;
    if (!find_baseline(window, report))
        window->is_inexact |= nesting_add(&window->nesting, NULL, report);

    enum enclosure enclosure = nesting_find(&window->nesting, NULL, report);
    /* What lies outside the outer run is from before the window, or is marked as that run's gap. */
    sum_add_enclosed(window->sum, &part, enclosure == PARTLY_ENCLOSED ? ENCLOSED : enclosure);
    add_to_container(window, &part, report->incidents.now);
}
