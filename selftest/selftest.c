#include "selftest/selftest.h"

#include "analysis/interval.h"
#include "base/clock.h"
#include "base/file.h"
#include "bpf/shared_loader.h"
#include "model/copy.h"
#include "plan/build.h"
#include "run/meter.h"

#include <poll.h>
#include <sched.h>

/* A wrong answer is tried again, because another process may have disturbed the workload. */
enum { ATTEMPTS = 3 };
#define LAST_RETRY (7 * SECOND)

struct tester {
    struct arena *arena;
    struct machine *machine;
    const struct config *config;
    struct test_subject *subject;
    struct selftest *selftest;
    uint64_t began_ns;
    int interrupter;
    struct error *error;
};

/* One trial's events, opened through one backend. */
struct counting {
    struct config config;
    struct plan plan;
    struct source_cache cache;
    struct meter meter;
    struct report totals; /* since the backend attached */
    struct report report; /* of the latest workload */
    int private_instance; /* keeps a private instance of the shared backend loaded; or -1 */
};

static void counting_close(struct counting *counting)
{
    meter_detach(&counting->meter);
    source_cache_close(&counting->cache);
    fd_close(&counting->private_instance);
}

static int plan_trial(struct tester *tester, const struct event_trial *trial, struct plan *plan)
{
    struct profile profile = {.name = "selftest"};

    /* page-faults always opens, so if nothing can be counted, the backend is at fault. */
    *PUSH(tester->arena, &profile.events) = arena_printf(tester->arena, "%s,page-faults", trial->events);
    profile_add_metrics(tester->arena, &profile, trial->metrics);
    return plan_build(tester->machine, &profile, SIZE_MAX, plan, tester->error);
}

static bool opens_hardware(const struct plan *plan)
{
    each (event, plan->events)
        if (event_is_opened(event) && event->encodings.items->core)
            return true;
    return false;
}

static int attach(struct tester *tester, const struct source_type *type, struct counting *counting, struct error *error)
{
    const struct source_target target = {.config = &counting->config,
                                         .plan = &counting->plan,
                                         .online = machine_online_cpus(tester->machine),
                                         .cgroup = tester->subject->cgroup,
                                         .cgroup_problem = tester->subject->cgroup_problem,
                                         .pid = tester->subject->pid,
                                         .pidfd = -1,
                                         .token = 1};

    if (type->covers_cgroup && target.cgroup_problem)
        return fail(error, "%s", target.cgroup_problem);
    if (type == &shared_source) {
        counting->private_instance = shared_load_privately(tester->arena, &counting->plan, cgroup_level(&target.cgroup),
                                                           &counting->config, error);
        if (counting->private_instance < 0)
            return -1;
    }
    counting->meter = meter_new(tester->arena, &counting->cache, type);
    if (meter_prepare(&counting->meter, &target, error) != ATTACH_OK ||
        meter_attach(&counting->meter, &target, EXTRAS_NONE, &counting->totals, error) != ATTACH_OK)
        return -1;
    counting->report = counting->totals;
    meter_watch(&counting->meter);

    const char *refusal = meter_refusal(&counting->meter, &counting->report);
    return refusal ? fail(error, "%s", refusal) : 0;
}

/* The duration of `totals` grows only by the time for which the workloads run. */
static void read_now(struct counting *counting, uint64_t worked_ns)
{
    source_cache_expire(&counting->cache);
    meter_read(&counting->meter);
    meter_update(&counting->meter, &counting->totals, 0, counting->totals.duration_ns + worked_ns);
}

/* Leaves the workload's counts, and no others, in the report. */
static int count_work(struct tester *tester, struct counting *counting, enum work work, int cpu, struct steps *steps)
{
    if (poll(&(struct pollfd){tester->interrupter, POLLIN, 0}, 1, 0) > 0)
        return fail(tester->error, "interrupted");
    if (test_subject_prepare(tester->subject, work, cpu, tester->error) < 0)
        return -1;
    read_now(counting, 0);

    const struct report before = report_copy(tester->arena, &counting->totals);
    uint64_t started_ns = monotonic_ns();
    if (test_subject_work(tester->subject, steps, tester->error) < 0)
        return -1;
    read_now(counting, monotonic_ns() - started_ns);
    counting->report = report_since(tester->arena, &counting->totals, &before);
    return 0;
}

/* Judges the answers that belong to `work`, and returns whether any is wrong. */
static bool judge_answers(const struct event_trial *trial, enum work work, const struct report *report, const char *pmu,
                          const struct steps *steps, struct test_result *results)
{
    bool is_any_wrong = false;

    for (size_t i = 0; trial->answers[i].name; i++) {
        if (trial->answers[i].work != work)
            continue;
        results[i] = answer_judge(&trial->answers[i], report, pmu, steps);
        is_any_wrong |= results[i].accuracy == ACCURACY_WRONG;
    }
    return is_any_wrong;
}

static bool has_work(const struct event_trial *trial, enum work work)
{
    for (const struct known_answer *answer = trial->answers; answer->name; answer++)
        if (answer->work == work)
            return true;
    return false;
}

/* A correct zero proves nothing if the same counter has read zero for work that it should have counted. */
static void keep_results(struct tester *tester, struct test_result *results, size_t count)
{
    for (struct test_result *result = results; result < results + count; result++) {
        for (const struct test_result *earlier = results; earlier < result; earlier++)
            if (same(earlier->name, result->name) && earlier->accuracy == ACCURACY_READS_ZERO && result->value == 0)
                result->accuracy = ACCURACY_READS_ZERO;
        *PUSH(tester->arena, &tester->selftest->results) = *result;
    }
}

/* Runs the workloads on `cpu`. `pmu` is that CPU's PMU on a hybrid machine, and otherwise NULL. */
static int try_answers(struct tester *tester, const struct event_trial *trial, struct counting *counting, int cpu,
                       const char *pmu)
{
    size_t count = 0;

    while (trial->answers[count].name)
        count++;

    struct test_result *results = NEW(tester->arena, struct test_result, count);
    for (enum work work = 0; work < WORK_COUNT; work++) {
        bool is_run = counting->meter.sources.count && has_work(trial, work);
        struct steps steps;

        for (int attempt = 1;; attempt++) {
            if (is_run && count_work(tester, counting, work, cpu, &steps) < 0)
                return -1;

            bool is_wrong = judge_answers(trial, work, &counting->report, pmu, is_run ? &steps : NULL, results);
            if (!is_wrong || attempt == ATTEMPTS || monotonic_ns() - tester->began_ns > LAST_RETRY)
                break;
        }
    }
    keep_results(tester, results, count);
    return 0;
}

static int first_allowed(ranges cpus)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return cpus.items[0];
    each (cpu, cpus)
        if (*cpu < CPU_SETSIZE && CPU_ISSET((size_t)*cpu, &allowed))
            return *cpu;
    return -1;
}

static int try_on_each_core(struct tester *tester, const struct event_trial *trial, struct counting *counting)
{
    pmu_list cores = pmu_cores(tester->machine);

    if (!trial->needs_pmu || cores.count < 2)
        return try_answers(tester, trial, counting, first_allowed(machine_online_cpus(tester->machine)), NULL);
    each (core, cores) {
        int cpu = first_allowed((*core)->cpus);

        if (cpu >= 0 && try_answers(tester, trial, counting, cpu, (*core)->name) < 0)
            return -1;
    }
    return 0;
}

/* For a trial that is refused before anything is opened. */
static void describe_refusals(struct tester *tester, struct counting *counting)
{
    struct event_counts none = {.open_results = NEW(tester->arena, struct open_result, counting->plan.events.count)};

    event_counts_describe(tester->arena, &none, &counting->plan, &counting->report);
}

static int run_trial(struct tester *tester, const struct source_type *type, const struct event_trial *trial,
                     struct tested_backend *backend)
{
    CLEANUP(counting_close)
    struct counting counting = {*tester->config, .cache = SOURCE_CACHE_EMPTY, .report.backend = type->name,
                                .private_instance = -1};
    struct error problem;

    if (plan_trial(tester, trial, &counting.plan) < 0)
        return -1;
    if (trial->needs_pmu && !opens_hardware(&counting.plan)) {
        describe_refusals(tester, &counting);
    } else if (attach(tester, type, &counting, &problem) < 0) {
        backend->problem = arena_strdup(tester->arena, problem.message);
        return 0;
    }
    return try_on_each_core(tester, trial, &counting);
}

int selftest_run(struct machine *machine, const struct config *config, int interrupter, struct selftest *selftest,
                 struct error *error)
{
    /* The shared backend's counters outlast it for a moment, so it comes last. */
    static const struct source_type *const backends[] = {&cgroup_source, &task_source, &shared_source};
    CLEANUP(test_subject_stop) struct test_subject subject = TEST_SUBJECT_NONE;
    struct tester tester = {machine->arena, machine, config, &subject, selftest, monotonic_ns(), interrupter, error};

    *selftest = (struct selftest){0};
    if (test_subject_start(machine->arena, &subject, error) < 0)
        return -1;
    for (size_t i = 0; i < LENGTH(backends); i++) {
        struct tested_backend *backend = PUSH(machine->arena, &selftest->backends);

        backend->name = backends[i]->name;
        for (const struct event_trial *trial = trials; trial->events && !backend->problem; trial++)
            if (run_trial(&tester, backends[i], trial, backend) < 0)
                return -1;
    }
    selftest->duration_ns = monotonic_ns() - tester.began_ns;
    return 0;
}
