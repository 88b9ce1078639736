#include "cgroup/run_totals.h"

#include "base/clock.h"
#include "base/json_fields.h"

static const struct json_field sample_fields[] = {
    FIELD(memory_sample, "anon", anon, ALWAYS),
    FIELD(memory_sample, "usage", usage, ALWAYS),
    FIELD(memory_sample, "watermark", watermark, ALWAYS),
    FIELD(memory_sample, "faulted", faulted, ALWAYS),
    {0},
};

struct run_totals run_totals_new(void)
{
    struct run_totals run = {0};

    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        run.latest[i].status = STATUS_INVALID;
    return run;
}

/* The kernel may shift CPU time between user and system. Keeps their sum, and stops `falling` from decreasing. */
static void keep_from_falling(struct measurement *falling, struct measurement *other, uint64_t earlier)
{
    uint64_t fall = MIN(excess(earlier, falling->value), other->value);

    falling->value += fall;
    other->value -= fall;
}

/* Throttling, kills and refused forks fall when an inner cgroup is removed. Only estimated refusals may truly fall. */
static struct measurement keep_earlier_if_lost(size_t resource, struct measurement earlier, struct measurement now)
{
    bool may_be_forgotten = resource == RESOURCE_CPU_THROTTLED || resource_is_kill_or_refusal(resource);
    bool is_better_known = earlier.status == STATUS_SCALED && resource == RESOURCE_PIDS_REFUSED;

    if (!may_be_forgotten || is_better_known || !status_has_value(earlier.status) || now.value >= earlier.value)
        return now;
    if (now.status == STATUS_COUNTED && earlier.value - now.value > earlier.value / 100)
        return (struct measurement){earlier.value, STATUS_INCOMPLETE, .reason = INNER_CGROUP_REMOVED_REASON};
    now.value = earlier.value;
    return now;
}

void run_totals_add_reading(struct run_totals *run, const struct measurement reading[RESOURCE_COUNT])
{
    struct measurement *user = &run->latest[RESOURCE_CPU_USER], *system = &run->latest[RESOURCE_CPU_SYSTEM];
    uint64_t earlier_user_ns = user->value, earlier_system_ns = system->value;

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        struct measurement *latest = &run->latest[i];
        bool was_never_there = latest->status == STATUS_UNSUPPORTED;

        /* A cgroup that is being removed may seem to lack a controller. */
        if (!status_has_value(reading[i].status) && latest->status != STATUS_INVALID) {
            run->is_current[i] = false;
        } else if (!was_never_there) {
            *latest = keep_earlier_if_lost(i, *latest, reading[i]);
            run->is_current[i] = true;
        }
    }
    keep_from_falling(user, system, earlier_user_ns);
    keep_from_falling(system, user, earlier_system_ns);
}

void run_totals_estimate_anon_peak(struct run_totals *run, struct cgroup_totals *reading)
{
    struct measurement *peak = &reading->of[RESOURCE_MEMORY_ANON_PEAK];

    if (!status_has_value(peak->status))
        return;
    anon_peak_add(&run->anon_peak, &reading->memory);
    /* Each CPU adds to the kernel's statistics in batches of 64 pages, so samples cannot see less than one batch. */
    run->anon_peak.bytes = MAX(run->anon_peak.bytes, MIN(reading->of[RESOURCE_MEMORY_PEAK].value, UINT64_C(256) << 10));
    *peak = (struct measurement){MAX(run->anon_peak.bytes, run->latest[RESOURCE_MEMORY_ANON_PEAK].value), STATUS_SCALED,
                                 .reason = "an estimate from samples, since the kernel keeps no such peak"};
}

void run_totals_set_baseline(struct run_totals *run)
{
    run->latest[RESOURCE_MEMORY_ANON_PEAK].value = run->anon_peak.bytes = run->anon_peak.last.anon;
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        run->baseline[i] = i == RESOURCE_MEMORY_ANON_PEAK ? 0 : run->latest[i].value;
}

/* The total at the exec lies between the two readings. A time cannot have grown by more than the delay. */
static struct setup_part counter_at_exec(const struct exec_readings *readings, size_t resource)
{
    uint64_t most = readings->after[resource].value;
    uint64_t least = readings->before ? MIN(readings->before[resource].value, most) : most;

    /* Pressure is a mean over CPUs, whose weights the kernel settles only when the file is read. */
    if (!readings->before && resource >= RESOURCE_CPU_PRESSURE && resource <= RESOURCE_IO_PRESSURE)
        return (struct setup_part){true, most, most / 2};
    if (same(resource_types[resource].unit, "ns"))
        least = MAX(least, excess(most, readings->delay_ns));
    return (struct setup_part){true, least + (most - least) / 2, (most - least + 1) / 2};
}

/* The cgroup's own figure lags by up to a tick for a task that is on a CPU, but only it tells user from system time. */
static void set_cpu_time_at_exec(struct run_totals *run, const struct exec_readings *readings)
{
    const uint64_t tick_ns = 4 * MILLISECOND;
    uint64_t user_ns = readings->after[RESOURCE_CPU_USER].value, system_ns = readings->after[RESOURCE_CPU_SYSTEM].value;
    uint64_t least_ns = excess(user_ns + system_ns, readings->delay_ns);
    struct setup_part all = readings->cpu_ns;

    if (!all.is_known)
        all = (struct setup_part){true, least_ns + readings->delay_ns / 2, readings->delay_ns / 2 + tick_ns};
    all.value = MAX(all.value, least_ns);
    system_ns = system_time_by_ticks(all.value, user_ns, system_ns);
    run->at_exec[RESOURCE_CPU_SYSTEM] = (struct setup_part){true, system_ns, all.error};
    run->at_exec[RESOURCE_CPU_USER] = (struct setup_part){true, excess(all.value, system_ns), all.error};
}

void run_totals_set_exec(struct run_totals *run, struct exec_readings readings)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        /* The samples may have missed the set-up's anonymous peak. Its peak of all memory is an upper bound. */
        const struct measurement *peak = &readings.after[i == RESOURCE_MEMORY_ANON_PEAK ? RESOURCE_MEMORY_PEAK : i];

        if (resource_is_kill_or_refusal(i))
            run->at_exec[i] = (struct setup_part){.is_known = true};
        else if (resource_types[i].kind == KIND_PEAK)
            run->at_exec[i] = (struct setup_part){status_has_value(peak->status), peak->value,
                                                  i == RESOURCE_MEMORY_ANON_PEAK ? peak->value : 0};
        else if (status_has_value(readings.after[i].status))
            run->at_exec[i] = counter_at_exec(&readings, i);
    }
    if (status_has_value(readings.after[RESOURCE_CPU_USER].status))
        set_cpu_time_at_exec(run, &readings);
}

static struct measurement since_baseline(const struct run_totals *run, size_t resource)
{
    struct measurement total = run->latest[resource];
    uint64_t baseline = run->baseline[resource];

    total.setup = run->at_exec[resource];
    if (resource_types[resource].kind == KIND_COUNTER) {
        total.value = excess(total.value, baseline);
        total.setup.value = excess(total.setup.value, baseline);
    } else if (total.value == baseline && (!peak_may_be_setups(resource, baseline) || (baseline && run->began_late))) {
        total.status = STATUS_SCALED;
        total.reason = "an upper bound: its cgroup had reached that before counting began";
        total.is_upper_bound = true;
    }
    return total;
}

/* If user and system time have shifted since the exec, moves the set-up's excess from one to the other. */
static void move_surplus_setup(struct measurement *from, struct measurement *to)
{
    to->setup.value += excess(from->setup.value, from->value);
    from->setup.value = MIN(from->setup.value, from->value);
}

void run_totals_get(const struct run_totals *run, const char *if_outdated, struct measurement totals[RESOURCE_COUNT])
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        totals[i] = since_baseline(run, i);
        if (totals[i].status == STATUS_INVALID) {
            totals[i].reason = "its cgroup was gone before it could be read";
        } else if (status_has_value(totals[i].status) && !run->is_current[i]) {
            totals[i].status = STATUS_INCOMPLETE;
            totals[i].reason = if_outdated;
            totals[i].is_upper_bound = false;
        }
    }
    move_surplus_setup(&totals[RESOURCE_CPU_USER], &totals[RESOURCE_CPU_SYSTEM]);
    move_surplus_setup(&totals[RESOURCE_CPU_SYSTEM], &totals[RESOURCE_CPU_USER]);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        totals[i].setup.value = MIN(totals[i].setup.value, totals[i].value);
}

void run_totals_save(const struct run_totals *run, struct json_writer *writer)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        put_object(writer, resource_types[i].name);
        put_u64(writer, "value", run->latest[i].value);
        put_string(writer, "status", status_name(run->latest[i].status));
        if (run->latest[i].reason)
            put_string(writer, "reason", run->latest[i].reason);
        if (run->baseline[i])
            put_u64(writer, "baseline", run->baseline[i]);
        end_object(writer);
    }
    put_bool(writer, "began_late", run->began_late);
    put_struct(writer, "memory_sample", sample_fields, &run->anon_peak.last);
}

struct run_totals run_totals_restore(const struct json *saved)
{
    struct run_totals run = run_totals_new();

    run.began_late = json_get_bool(saved, "began_late");
    get_fields(NULL, json_get(saved, "memory_sample"), sample_fields, &run.anon_peak.last);
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct json *entry = json_get(saved, resource_types[i].name);

        run.latest[i].value = json_get_u64(entry, "value");
        run.latest[i].reason = json_get_string(entry, "reason");
        status_parse(json_get_string(entry, "status"), &run.latest[i].status);
        run.baseline[i] = json_get_u64(entry, "baseline");
    }
    return run;
}
