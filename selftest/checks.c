#include "selftest/checks.h"

#include "base/clock.h"
#include "metrics/program.h"

#include <math.h>

#define GETPPID "syscalls:sys_enter_getppid"

/* Where a name has two answers, the answer that must be above zero comes first. */
static const struct known_answer software_answers[] = {
    {"task-clock", WORK_SPIN, BASIS_PER_STEP, 0.98, 1.02, MILLISECOND},
    {"cpu-clock", WORK_SPIN, BASIS_PER_STEP, 0.98, 1.02, MILLISECOND},
    {"cpus_utilized", WORK_SPIN, BASIS_STEPS_PER_SECOND, 0.98e-9, 1.02e-9, MILLISECOND},
    {"page-faults", WORK_FAULTS, BASIS_PER_STEP, 1, 1, 10},
    {"minor-faults", WORK_FAULTS, BASIS_PER_STEP, 1, 1, 10},
    {"fault_rate", WORK_FAULTS, BASIS_STEPS_PER_SECOND, 1, 1, 10},
    {"major-faults", WORK_MAJOR_FAULTS, BASIS_PER_STEP, 1, 1, 1},
    {"major_fault_rate", WORK_MAJOR_FAULTS, BASIS_STEPS_PER_SECOND, 1, 1, 1},
    {"context-switches", WORK_NAPS, BASIS_PER_STEP, 1, 1, 5},
    {"switch_rate", WORK_NAPS, BASIS_STEPS_PER_SECOND, 1, 1, 5},
    {"cpu-migrations", WORK_HOPS, BASIS_PER_STEP, 1, 1, 1},
    {"migration_rate", WORK_HOPS, BASIS_STEPS_PER_SECOND, 1, 1, 1},
    {GETPPID, WORK_SYSTEM_CALLS, BASIS_PER_STEP, 1, 1, 0},
    {0},
};

/* Instructions and branches are exact. The rest have room for what differs between CPUs, such as prefetching. */
static const struct known_answer branch_answers[] = {
    {"instructions", WORK_LOOP, BASIS_PER_STEP, 1.998, 2.04, 0},
    {"branches", WORK_LOOP, BASIS_PER_STEP, 0.999, 1.02, 0},
    {"cycles", WORK_LOOP, BASIS_PER_STEP, 0.2, 8, 0},
    {"ipc", WORK_LOOP, BASIS_AS_IS, 0.25, 10, 0},
    {"cpi", WORK_LOOP, BASIS_AS_IS, 0.1, 4, 0},
    {"ghz", WORK_LOOP, BASIS_AS_IS, 0.2, 7, 0},
    {"branch-misses", WORK_RANDOM_BRANCHES, BASIS_PER_STEP, 0.4, 0.8, 0},
    {"branch_miss_rate", WORK_RANDOM_BRANCHES, BASIS_AS_IS, 20, 30, 0},
    {"branch_mpki", WORK_RANDOM_BRANCHES, BASIS_AS_IS, 60, 95, 0},
    {"branch-misses", WORK_STEADY_BRANCHES, BASIS_PER_STEP, 0, 0.01, 0},
    {"branch_miss_rate", WORK_STEADY_BRANCHES, BASIS_AS_IS, 0, 0.5, 0},
    {"branch_mpki", WORK_STEADY_BRANCHES, BASIS_AS_IS, 0, 1.5, 0},
    {0},
};

/* A step has three instructions, so one miss for each is 333 MPKI. A page walk may miss the caches as well. */
static const struct known_answer cache_answers[] = {
    {"cache-references", WORK_FAR_CHASE, BASIS_PER_STEP, 0.7, 30, 0},
    {"cache-misses", WORK_FAR_CHASE, BASIS_PER_STEP, 0.7, 8, 0},
    {"L1-dcache-loads", WORK_NEAR_CHASE, BASIS_PER_STEP, 0.95, 1.2, 0},
    {"L1-dcache-load-misses", WORK_FAR_CHASE, BASIS_PER_STEP, 0.7, 8, 0},
    {"cache_miss_rate", WORK_FAR_CHASE, BASIS_AS_IS, 10, 102, 0},
    {"cache_mpki", WORK_FAR_CHASE, BASIS_AS_IS, 200, 2700, 0},
    {"l1d_miss_rate", WORK_FAR_CHASE, BASIS_AS_IS, 10, 800, 0},
    {"l1d_mpki", WORK_FAR_CHASE, BASIS_AS_IS, 200, 2700, 0},
    {"llc_miss_rate", WORK_FAR_CHASE, BASIS_AS_IS, 20, 102, 0},
    {"llc_mpki", WORK_FAR_CHASE, BASIS_AS_IS, 200, 2700, 0},
    {"cache-misses", WORK_NEAR_CHASE, BASIS_PER_STEP, 0, 0.02, 0},
    {"L1-dcache-load-misses", WORK_NEAR_CHASE, BASIS_PER_STEP, 0, 0.02, 0},
    {"cache_mpki", WORK_NEAR_CHASE, BASIS_AS_IS, 0, 7, 0},
    {"l1d_mpki", WORK_NEAR_CHASE, BASIS_AS_IS, 0, 7, 0},
    {"llc_mpki", WORK_NEAR_CHASE, BASIS_AS_IS, 0, 7, 0},
    {0},
};

/* Each page is missed once at the least, which is every sixteenth step, even by a TLB that could hold them all. */
static const struct known_answer tlb_answers[] = {
    {"dTLB-load-misses", WORK_FAR_CHASE, BASIS_PER_STEP, 0.05, 2, 0},
    {"dtlb_mpki", WORK_FAR_CHASE, BASIS_AS_IS, 15, 670, 0},
    {"iTLB-load-misses", WORK_CALLS, BASIS_PER_STEP, 0.2, 5, 0},
    {"itlb_mpki", WORK_CALLS, BASIS_AS_IS, 5, 600, 0},
    {"dTLB-load-misses", WORK_NEAR_CHASE, BASIS_PER_STEP, 0, 0.005, 0},
    {"dtlb_mpki", WORK_NEAR_CHASE, BASIS_AS_IS, 0, 2, 0},
    {0},
};

static const struct known_answer topdown_answers[] = {
    {"topdown_retiring", WORK_STEADY_BRANCHES, BASIS_AS_IS, 5, 101, 0},
    {"topdown_bad_speculation", WORK_RANDOM_BRANCHES, BASIS_AS_IS, 10, 101, 0},
    {"topdown_frontend_bound", WORK_CALLS, BASIS_AS_IS, 15, 101, 0},
    {"topdown_backend_bound", WORK_FAR_CHASE, BASIS_AS_IS, 40, 101, 0},
    {0},
};

static const struct known_answer other_cycle_answers[] = {
    {"ref-cycles", WORK_SPIN, BASIS_PER_STEP, 0.2, 7, 0},
    {"bus-cycles", WORK_SPIN, BASIS_PER_STEP, 0.005, 7, 0},
    {"stalled-cycles-frontend", WORK_CALLS, BASIS_PER_STEP, 1, 20000, 0},
    {"stalled-cycles-backend", WORK_FAR_CHASE, BASIS_PER_STEP, 10, 20000, 0},
    {0},
};

const struct event_trial trials[] = {
    {"task-clock,cpu-clock,page-faults,minor-faults,major-faults,context-switches,cpu-migrations," GETPPID,
     "cpus_utilized,fault_rate,major_fault_rate,switch_rate,migration_rate", false, software_answers},
    {"task-clock,cycles,instructions,branches,branch-misses", "ipc,cpi,ghz,branch_miss_rate,branch_mpki", true,
     branch_answers},
    {"instructions,cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses",
     "cache_miss_rate,cache_mpki,l1d_miss_rate,l1d_mpki,llc_miss_rate,llc_mpki", true, cache_answers},
    {"instructions,dTLB-load-misses,iTLB-load-misses", "dtlb_mpki,itlb_mpki", true, tlb_answers},
    {"", "topdown_retiring,topdown_bad_speculation,topdown_frontend_bound,topdown_backend_bound", true,
     topdown_answers},
    {"ref-cycles,bus-cycles,stalled-cycles-frontend,stalled-cycles-backend", "", true, other_cycle_answers},
    {0},
};

const char *accuracy_name(enum accuracy accuracy)
{
    static const char *const names[] = {"right", "wrong", "reads zero", "not available"};

    return names[accuracy];
}

static bool has_read_zero(const struct number *event)
{
    return event->count.running_ns && !event->count.raw;
}

/* An ordinary user's events end in ":u". */
static const struct number *find_event(const struct report *report, const char *name)
{
    each (event, report->events)
        if (number_is_named(event, name))
            return event;
    return NULL;
}

static const struct report_metric *find_metric(const struct report *report, const char *name, const char *pmu)
{
    each (metric, report->metrics)
        if (same(metric->name, name) && (!metric->pmu || !pmu || same(metric->pmu, pmu)))
            return metric;
    return NULL;
}

static bool has_zero_input(const struct report *report, const struct report_metric *metric)
{
    SCOPED_ARENA(scratch);
    indexes inputs = program_inputs(&scratch, metric->program);

    each (input, inputs)
        if (has_read_zero(&report->events.items[*input]))
            return true;
    return false;
}

/* Copies the value into `result`. Returns whether the value is zero or missing because a counter read zero. */
static bool take_reading(const struct report *report, struct test_result *result)
{
    const struct number *event = find_event(report, result->name);
    const struct report_metric *metric = event ? NULL : find_metric(report, result->name, result->pmu);

    result->is_metric = !event;
    if (event) {
        result->value = number_value(event);
        result->unit = event->unit;
        result->status = event->status;
        result->reason = event->reason;
        return has_read_zero(event);
    }
    if (!metric) {
        result->status = STATUS_UNSUPPORTED;
        result->reason = "this kind of core does not have it";
        return false;
    }
    result->value = status_has_value(metric->status) ? metric->value : NAN;
    result->unit = metric->unit;
    result->status = metric->status;
    result->reason = metric->reason;
    return !(fabs(result->value) > 0) && has_zero_input(report, metric);
}

static void set_bounds(const struct known_answer *answer, const struct steps *steps, uint64_t duration_ns,
                       struct test_result *result)
{
    const double scaled_tolerance = 1.3, rounding = 1e-9;
    double seconds = answer->basis == BASIS_STEPS_PER_SECOND ? (double)duration_ns / SECOND : 1;

    result->least = answer->least;
    result->most = answer->most;
    if (answer->basis != BASIS_AS_IS) {
        result->least *= (double)steps->least / seconds;
        result->most *= ((double)MAX(steps->least, steps->most) + answer->more_steps) / seconds;
    }
    if (answer->basis == BASIS_STEPS_PER_SECOND)
        result->least *= 1 - rounding;
    if (result->status == STATUS_SCALED) {
        result->least /= scaled_tolerance;
        result->most *= scaled_tolerance;
    }
}

struct test_result answer_judge(const struct known_answer *answer, const struct report *report, const char *pmu,
                                const struct steps *steps)
{
    struct test_result result = {
        report->backend, pmu,         answer->name, .work = answer->work, ACCURACY_NOT_AVAILABLE, .value = NAN,
        .least = NAN,    .most = NAN, .unit = ""};
    bool is_zero = take_reading(report, &result);

    if (!steps || (isnan(result.value) && !is_zero))
        return result;
    if (!steps->least) {
        result.value = NAN;
        result.reason = work_obstacle(answer->work);
        return result;
    }
    set_bounds(answer, steps, report->duration_ns, &result);
    if (is_zero) {
        result.value = 0;
        result.accuracy = answer->least > 0 ? ACCURACY_READS_ZERO : ACCURACY_RIGHT;
    } else {
        result.accuracy = result.value >= result.least && result.value <= result.most ? ACCURACY_RIGHT : ACCURACY_WRONG;
    }
    return result;
}
