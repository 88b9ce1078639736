#include "analysis/evidence.h"

#include "analysis/findings.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "base/json_fields.h"
#include "model/ending.h"
#include "model/recorder.h"

#include <math.h>

/* The mean of a shorter run says more of the runtime than of the program. */
#define SHORTEST_RUN (250 * MILLISECOND)

struct step_use {
    double cpus, ns;
};

static int least_use_first(const void *a, const void *b)
{
    return ORDER(((const struct step_use *)a)->cpus, ((const struct step_use *)b)->cpus);
}

/* The 90th percentile of the steps' CPU time, by their length; or 0 if the history is too short to have one. */
static double usual_use(const struct report *run)
{
    SCOPED_ARENA(scratch);
    const reading_list readings = run->history.readings;
    LIST(struct step_use) steps = {0};
    double left_ns = 0.9 * (double)run->duration_ns;

    for (size_t i = 1; run->duration_ns >= MINUTE && i < readings.count; i++) {
        const __u64 *now = readings.items[i].totals, *before = readings.items[i - 1].totals;
        double ns = (double)MAX(readings.items[i].offset_ns - readings.items[i - 1].offset_ns, 1);
        uint64_t cpu_ns = excess(now[HISTORY_CPU_USER] + now[HISTORY_CPU_SYSTEM],
                                 before[HISTORY_CPU_USER] + before[HISTORY_CPU_SYSTEM]);

        *PUSH(&scratch, &steps) = (struct step_use){(double)cpu_ns / ns, ns};
    }
    SORT(steps, least_use_first);
    each (step, steps)
        if ((left_ns -= step->ns) <= 0)
            return step->cpus;
    return 0;
}

static void add_cpu(struct evidence *evidence, const struct report *run)
{
    const struct cpu_need need = cpu_need_of(run);
    const struct stalls stalls = stalls_of(run);
    double unstalled_ns = (double)run->duration_ns - stalls.ns[STALL_CPU_LIMIT] - stalls.ns[STALL_CPU_CONTENTION];

    each (bucket, run->demand.histogram)
        evidence->demand_ns[demand_bucket_of(bucket->cpus)] += bucket->cpu_ns;
    evidence->cpu_ns = resource_cpu_ns(run);
    evidence->throttled_ns = count_round(stalls.ns[STALL_CPU_LIMIT]);
    evidence->has_exact_demand = need.certainty != NEED_LOWER_BOUND;
    if (run->duration_ns < SHORTEST_RUN)
        return;
    evidence->least_cpus = need.certainty == NEED_LOWER_BOUND ? need.cpus : 0;
    evidence->usual_cpus =
        fmax(usual_use(run), (double)resource_cpu_ns(run) / fmax(unstalled_ns, (double)run->duration_ns / 20));
}

static void add_memory(struct evidence *evidence, const struct report *run)
{
    SCOPED_ARENA(scratch);
    const finding_list findings = findings_of_whole(&scratch, run);
    bool was_short =
        findings_find(findings, CAUSE_OOM_KILL) ||
        ((findings_find(findings, CAUSE_MEMORY_LIMIT) || incidents_find(run->incidents.all, CAUSE_MEMORY_LIMIT)) &&
         reached_memory_limit(run));
    const struct memory_need need = memory_need_of(run, was_short);

    evidence->memory[need.evidence] = need;
    evidence->memory[need.evidence].is_setups = report_resource(run, RESOURCE_MEMORY_ANON_PEAK)->is_upper_bound;
    evidence->memory_started[need.evidence] = run->started;
    evidence->heap_runtimes = run->demand.heap_runtimes;
    evidence->knows_runtimes = run->demand.knows_runtimes;
    evidence->anon_bytes = need.anon_bytes;
    evidence->memory_peak = resource_value(run, RESOURCE_MEMORY_PEAK);
}

struct evidence evidence_of(const struct report *whole)
{
    SCOPED_ARENA(scratch);
    const struct report run = report_without_setup(&scratch, whole);
    bool has_finished = !run.is_window && run.outcome == OUTCOME_COMPLETE &&
                        (report_has_finished(&run) || resource_value(&run, RESOURCE_OOM_KILLS));
    struct evidence evidence = {1,
                                run.started,
                                run.ended,
                                run.duration_ns,
                                has_finished ? run.duration_ns : 0,
                                .latest_started = run.started,
                                report_is_in_kubernetes(&run),
                                run.host.cpus,
                                run.limits,
                                run.requests};

    if (!status_has_value(report_resource(&run, RESOURCE_CPU_USER)->status) || run.sum.duration_ns || run.never_started)
        return (struct evidence){0};
    add_cpu(&evidence, &run);
    add_memory(&evidence, &run);
    return evidence;
}

void evidence_merge(struct evidence *evidence, const struct evidence *more)
{
    if (!more->runs)
        return;
    evidence->from = evidence->runs ? MIN(evidence->from, more->from) : more->from;
    evidence->to = MAX(evidence->to, more->to);
    evidence->runs += more->runs;
    evidence->duration_ns += more->duration_ns;
    evidence->finished_ns += more->finished_ns;
    evidence->cpu_ns += more->cpu_ns;
    evidence->throttled_ns += more->throttled_ns;
    if (more->latest_started >= evidence->latest_started) {
        evidence->latest_started = more->latest_started;
        evidence->in_kubernetes = more->in_kubernetes;
        evidence->host_cpus = more->host_cpus;
        evidence->limits = more->limits;
        evidence->requests = more->requests;
    }
    for (size_t i = 0; i < DEMAND_BUCKETS; i++)
        evidence->demand_ns[i] += more->demand_ns[i];
    evidence->has_exact_demand |= more->has_exact_demand;
    evidence->least_cpus = fmax(evidence->least_cpus, more->least_cpus);
    evidence->usual_cpus = fmax(evidence->usual_cpus, more->usual_cpus);
    for (size_t i = 0; i < LENGTH(evidence->memory); i++) {
        if (more->memory[i].bytes > evidence->memory[i].bytes)
            evidence->memory[i] = more->memory[i];
        evidence->memory_started[i] = MAX(evidence->memory_started[i], more->memory_started[i]);
    }
    evidence->anon_bytes = MAX(evidence->anon_bytes, more->anon_bytes);
    evidence->memory_peak = MAX(evidence->memory_peak, more->memory_peak);
    evidence->heap_runtimes |= more->heap_runtimes;
    evidence->knows_runtimes |= more->knows_runtimes;
}

#define PLAIN(owner, member) FIELD(owner, #member, member, IF_SET)

static const struct json_field evidence_fields[] = {
    PLAIN(evidence, runs),
    PLAIN(evidence, from),
    PLAIN(evidence, to),
    PLAIN(evidence, duration_ns),
    PLAIN(evidence, finished_ns),
    PLAIN(evidence, cpu_ns),
    PLAIN(evidence, throttled_ns),
    PLAIN(evidence, latest_started),
    PLAIN(evidence, in_kubernetes),
    PLAIN(evidence, host_cpus),
    PLAIN(evidence, has_exact_demand),
    PLAIN(evidence, least_cpus),
    PLAIN(evidence, usual_cpus),
    PLAIN(evidence, anon_bytes),
    PLAIN(evidence, memory_peak),
    PLAIN(evidence, heap_runtimes),
    PLAIN(evidence, knows_runtimes),
    {0},
};

static const struct json_field need_fields[] = {
    PLAIN(memory_need, certainty),  PLAIN(memory_need, bytes),     PLAIN(memory_need, anon_bytes),
    PLAIN(memory_need, too_little), PLAIN(memory_need, is_setups), {0},
};

void evidence_put(struct json_writer *writer, const struct evidence *evidence)
{
    SCOPED_ARENA(scratch);

    put_fields(writer, evidence_fields, evidence);
    limits_put(writer, "limits", &evidence->limits);
    requests_put(writer, &evidence->requests);
    demand_put(writer, &(struct demand){.histogram = histogram_of(&scratch, evidence->demand_ns)});
    put_array(writer, "memory");
    for (size_t i = 0; i < LENGTH(evidence->memory); i++) {
        put_object(writer, NULL);
        put_fields(writer, need_fields, &evidence->memory[i]);
        put_u64(writer, "started", evidence->memory_started[i]);
        end_object(writer);
    }
    end_array(writer);
}

struct evidence evidence_get(const struct json *object)
{
    SCOPED_ARENA(scratch);
    struct evidence evidence = {.limits = limits_get(json_get(object, "limits")), .requests = requests_get(object)};
    const demand_histogram histogram = demand_get(&scratch, object).histogram;
    const struct json *need = json_first(json_get(object, "memory"));

    get_fields(&scratch, object, evidence_fields, &evidence);
    each (bucket, histogram)
        evidence.demand_ns[demand_bucket_of(bucket->cpus)] += bucket->cpu_ns;
    for (enum memory_evidence i = 0; need && i < LENGTH(evidence.memory); i++, need = need->next) {
        get_fields(&scratch, need, need_fields, &evidence.memory[i]);
        evidence.memory[i].evidence = evidence.memory[i].bytes ? i : MEMORY_UNKNOWN;
        evidence.memory_started[i] = json_get_u64(need, "started");
    }
    return evidence;
}
