#include "analysis/without_setup.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "model/copy.h"

bool report_began_after_setup(const struct report *report)
{
    return report->delay_ns || (report->is_window && !report->setup.is_known) || same(report->run_id, STAT_RUN_ID);
}

bool report_knows_setup(const struct report *report)
{
    each (event, report->events)
        if (status_has_value(event->status) && !event->setup.is_known)
            return false;
    return report->setup.is_known;
}

bool reports_know_setup(report_list reports)
{
    each (report, reports)
        if (!report_knows_setup(report))
            return false;
    return true;
}

static void subtract_setup(struct number *event, uint64_t negligible)
{
    struct count *count = &event->count;
    uint64_t setup = MIN(event->setup.value, count->value);

    count->value -= setup;
    count->raw -= MIN(setup, count->raw);
    event->pmu_counts.count = 0;
    if (event->status == STATUS_COUNTED && event->setup.error > negligible) {
        event->status = STATUS_SCALED;
        event->reason = "an estimate: the runtime's set-up could not be taken out exactly (--with-setup leaves it in)";
    }
}

/* The timeline keeps the whole run's time, in which the program starts late. */
static double *points_without_setup(struct arena *arena, const struct number *event)
{
    double *points = arena_copy(arena, event->points, TIMELINE_POINTS, sizeof *points);
    double left = (double)event->setup.value;

    for (size_t i = 0; i < TIMELINE_POINTS; i++) {
        double taken = MIN(left, points[i]);

        points[i] = event->count.value ? points[i] - taken : 0;
        left -= taken;
    }
    return points;
}

static struct setup_part estimated_share(uint64_t whole, double share)
{
    uint64_t part = count_round((double)whole * MIN(share, 1));

    return (struct setup_part){true, part, part};
}

/*
 * For a resource whose set-up was not measured. The cgroup's CPU time exceeds task-clock by what the runtime did before
 * prestart. The set-up waited for a CPU in proportion to the CPU time that it used, but no longer than it was off the
 * CPU. Any other time may be the set-up's for as long as that lasted.
 */
static struct setup_part estimate_setup(const struct report *whole, enum resource resource)
{
    const uint64_t longest_before_prestart_ns = 100 * MILLISECOND;
    const struct number *clock = report_find_count(whole, "task-clock");
    uint64_t value = resource_value(whole, resource);
    uint64_t cpu_ns = resource_value(whole, RESOURCE_CPU_USER) + resource_value(whole, RESOURCE_CPU_SYSTEM);

    if (!same(resource_types[resource].unit, "ns"))
        return (struct setup_part){true, 0, 0};
    if (resource > RESOURCE_CPU_STARVED || !clock || !clock->setup.value || !cpu_ns)
        return (struct setup_part){true, 0, MIN(value, whole->setup.value)};

    double setup_cpu_ns =
        (double)(clock->setup.value + MIN(excess(cpu_ns, clock->count.value), longest_before_prestart_ns));
    if (resource <= RESOURCE_CPU_SYSTEM)
        return estimated_share(value, setup_cpu_ns / (double)cpu_ns);

    double off_for_each_on = (double)excess(whole->setup.value, clock->setup.value) / (double)clock->setup.value;
    uint64_t waited_ns =
        MAX(resource_value(whole, RESOURCE_CPU_THROTTLED), resource_value(whole, RESOURCE_CPU_PRESSURE));
    return estimated_share(value, setup_cpu_ns * MIN(1 / (double)cpu_ns, off_for_each_on / (double)MAX(waited_ns, 1)));
}

static void mark_peak_as_bound(struct report *program, enum resource resource)
{
    struct number *peak = &program->resources.items[resource];
    bool stayed_at_setup = report_resource(program, RESOURCE_MEMORY_PEAK)->is_upper_bound;
    uint64_t value = peak->count.value;

    if (peak->is_upper_bound || peak->status > STATUS_SCALED ||
        !(peak->setup.is_known ? value <= peak->setup.value : peak_may_be_setups(resource, value)))
        return;
    peak->status = STATUS_SCALED;
    peak->reason = resource == RESOURCE_MEMORY_ANON_PEAK && !stayed_at_setup
                       ? "an upper bound of what samples found, since the runtime's set-up may have reached it"
                       : SETUPS_PEAK_REASON;
    peak->is_upper_bound = true;
}

static void subtract_setup_of_resources(const struct report *whole, struct report *program)
{
    for (enum resource i = 0; i < program->resources.count; i++) {
        struct number *resource = &program->resources.items[i];
        /* An error of up to a millisecond is negligible, since the kernel's program totals lag by more. */
        uint64_t least_error = same(resource->unit, "ns") ? MILLISECOND : 0;

        if (!status_has_value(resource->status))
            continue;
        if (i >= RESOURCE_COUNT && !resource->setup.is_known) {
            resource->reason = resource->reason ?: "it includes the runtime's set-up, whose part was not measured";
            resource->status = MAX(resource->status, STATUS_SCALED);
            continue;
        }
        if (resource->kind == KIND_PEAK) {
            mark_peak_as_bound(program, i);
            continue;
        }
        if (!resource->setup.is_known)
            resource->setup = estimate_setup(whole, i);
        subtract_setup(resource, MAX(resource->count.value / 100, least_error));
    }
    if (status_has_value(report_resource(program, RESOURCE_CPU_PRESSURE)->status)) {
        struct count *starved = &program->resources.items[RESOURCE_CPU_STARVED].count;

        starved->value = MIN(starved->value, resource_value(program, RESOURCE_CPU_PRESSURE));
    }
}

struct report report_without_setup(struct arena *arena, const struct report *report)
{
    if (report->excludes_setup || !report_knows_setup(report))
        return *report;

    struct report program = report_copy(arena, report);
    program.excludes_setup = true;
    program.setup.value = MIN(program.setup.value, program.duration_ns);
    program.duration_ns -= program.setup.value;
    /* Times vary anyway, but a count may be exact, so a smaller error matters in a count. */
    each (event, program.events)
        if (status_has_value(event->status))
            subtract_setup(event, event->count.value / (same(event->unit, "ns") ? 100 : 10000));
    subtract_setup_of_resources(report, &program);
    for (size_t i = 0; i < report_number_count(&program); i++) {
        struct number *number = report_number(&program, i);

        if (number->points && status_has_value(number->status))
            number->points = points_without_setup(arena, number);
    }
    report_evaluate(&program);
    /* report_doubt_duration marks only the metrics, and evaluating them again has cleared that mark. */
    for (size_t i = 0; i < program.metrics.count; i++)
        if (report->metrics.items[i].status == STATUS_INCOMPLETE && program.metrics.items[i].status < STATUS_INCOMPLETE)
            program.metrics.items[i] = report->metrics.items[i];
    return program;
}

report_list reports_without_setup(struct arena *arena, report_list reports)
{
    report_list parts = {0};

    each (report, reports)
        *PUSH(arena, &parts) = report_without_setup(arena, report);
    return parts;
}

uint64_t report_whole_duration_ns(const struct report *report)
{
    return report->duration_ns + (report->excludes_setup ? report->setup.value : 0);
}
