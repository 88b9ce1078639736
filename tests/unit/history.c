/* The recorder, incidents, windows and demand, on simulated containers whose stalls are known. */
#include "analysis/advice.h"
#include "analysis/findings.h"
#include "analysis/incidents.h"
#include "analysis/window.h"
#include "base/clock.h"
#include "oci/requests.h"
#include "query/time_range.h"
#include "store/codec.h"
#include "tests/unit/unit.h"

#define EPOCH (UINT64_C(1700000000) * SECOND)
#define MIB (UINT64_C(1) << 20)

/* A time in which one thread is stalled for `share` of the time, and runs for the rest. */
struct episode {
    enum cause cause;
    uint64_t from_ns, to_ns;
    double share;
};

struct simulation {
    struct arena *arena;
    double usual_cpus; /* outside the episodes */
    LIST(struct episode) episodes;
    uint64_t suspended_at_ns, suspended_ns;
    uint64_t memory_limit; /* it uses 3000 MiB */
    bool has_hung;

    uint64_t now_ns;
    struct history_recorder recorder;
    struct history_reading stored[HISTORY_SLOTS];
};

static bool load(void *context, unsigned slot, struct history_reading *reading)
{
    *reading = ((struct simulation *)context)->stored[slot];
    return reading_is_intact(reading);
}

static void store(void *context, unsigned slot, const struct history_reading *reading)
{
    assert_in_range(slot, 0, HISTORY_SLOTS - 1);
    ((struct simulation *)context)->stored[slot] = *reading;
}

static struct simulation *simulation_new(struct arena *arena, double usual_cpus)
{
    struct simulation *simulation = NEW(arena, struct simulation, 1);

    simulation->arena = arena;
    simulation->usual_cpus = usual_cpus;
    simulation->memory_limit = 8000 * MIB;
    history_start(&simulation->recorder, &(struct demand_sample){0});
    return simulation;
}

static void add_episode(struct simulation *simulation, enum cause cause, double from, double seconds, double share)
{
    *PUSH(simulation->arena, &simulation->episodes) =
        (struct episode){cause, (uint64_t)(from * 1e9), (uint64_t)((from + seconds) * 1e9), share};
}

/* The kernel's totals at that time. Each event counts a thousand for each microsecond of CPU time. */
static struct history_reading truth_at(const struct simulation *simulation, uint64_t offset_ns)
{
    struct history_reading reading = {offset_ns};
    double cpu_ns = simulation->usual_cpus * (double)offset_ns;

    each (episode, simulation->episodes) {
        double ns = (double)excess(MIN(offset_ns, episode->to_ns), episode->from_ns);
        uint64_t lost_ns = (uint64_t)(ns * episode->share);

        cpu_ns += ns * (1 - episode->share - simulation->usual_cpus);
        reading.oom_kills += episode->cause == CAUSE_OOM_KILL && offset_ns >= episode->from_ns;
        reading.totals[HISTORY_THROTTLED] += episode->cause == CAUSE_CPU_LIMIT ? lost_ns : 0;
        reading.totals[HISTORY_STARVED] +=
            episode->cause == CAUSE_CPU_LIMIT || episode->cause == CAUSE_CPU_CONTENTION ? lost_ns : 0;
        reading.totals[HISTORY_MEMORY_PRESSURE] += episode->cause == CAUSE_MEMORY_LIMIT ? lost_ns : 0;
        reading.totals[HISTORY_IO_PRESSURE] += episode->cause == CAUSE_IO ? lost_ns : 0;
    }
    reading.totals[HISTORY_CPU_PRESSURE] = reading.totals[HISTORY_STARVED];
    reading.totals[HISTORY_CPU_USER] = (uint64_t)(cpu_ns * 0.75);
    reading.totals[HISTORY_CPU_SYSTEM] = (uint64_t)(cpu_ns * 0.25);
    for (unsigned event = HISTORY_FIRST_EVENT; event < HISTORY_TOTALS; event++)
        reading.totals[event] = (uint64_t)cpu_ns;
    if (simulation->suspended_ns && offset_ns > simulation->suspended_at_ns) {
        reading_set(&reading, COLUMN_SUSPENDED, simulation->suspended_ns);
        reading.totals[HISTORY_IO_PRESSURE] += simulation->suspended_ns; /* a task was in I/O as the machine stopped */
    }
    return reading;
}

static void run_until(struct simulation *simulation, double seconds)
{
    const struct history_slots slots = {load, store, simulation};

    simulation->now_ns = (uint64_t)(seconds * 1e9);
    while (simulation->recorder.reading_due_ns + MILLISECOND < simulation->now_ns) {
        history_add_memory(&simulation->recorder,
                           &(struct history_memory){3000 * MIB, 2000 * MIB, .limit = simulation->memory_limit});
        history_add_reading(
            &simulation->recorder, &slots,
            (struct history_input){truth_at(simulation, simulation->recorder.reading_due_ns + MILLISECOND)});
    }
}

static const char *nobody(void *context, const struct recorded_spell *spell)
{
    (void)context, (void)spell;
    return NULL;
}

static struct report new_report(struct arena *arena, uint64_t duration_ns)
{
    struct report report = {.container.id = "id",
                            .run_id = "run",
                            .started = EPOCH,
                            .ended = EPOCH + duration_ns,
                            .duration_ns = duration_ns};

    report_add_resources(arena, &report, "");
    each (resource, report.resources) {
        resource->status = STATUS_COUNTED;
        resource->reason = NULL;
    }
    return report;
}

/* What a reader gets at the simulation's present time. */
static struct report report_now(struct simulation *simulation)
{
    struct arena *arena = simulation->arena;
    const struct history_reading latest = truth_at(simulation, simulation->now_ns);
    struct report report = new_report(arena, simulation->now_ns);

    report.outcome = OUTCOME_RUNNING;
    report.limits =
        (struct limits){true, .memory_bytes = simulation->memory_limit, .hung_at_memory_limit = simulation->has_hung};
    for (enum resource i = 0; i < RESOURCE_COUNT; i++) {
        report.resources.items[i].history_column = resource_column(i) < HISTORY_COLUMNS ? 1 + resource_column(i) : 0;
        report.resources.items[i].count.value =
            resource_column(i) < COLUMN_MEMORY ? reading_get(&latest, resource_column(i)) : 3000 * MIB;
    }
    for (unsigned column = HISTORY_FIRST_EVENT; column < HISTORY_TOTALS; column++)
        *PUSH(arena, &report.events) = (struct number){arena_printf(arena, "event%u", column),
                                                       "",
                                                       .group = -1,
                                                       .scale = 1,
                                                       .count = {latest.totals[column], latest.totals[column]},
                                                       .history_column = 1 + column};

    const struct recording recording =
        recording_of(arena, &simulation->recorder, &(struct history_slots){load, NULL, simulation},
                     (struct history_input){latest}, true);
    report.history = (struct history){recording.readings, EPOCH};
    report.incidents = incidents_of(arena, &report, &recording, nobody, NULL);
    return report;
}

static void assert_is_episode(const struct incident *incident, const struct episode *episode)
{
    assert_int_equal(incident->cause, episode->cause);
    assert_near(incident->started - EPOCH, episode->from_ns, 5e9);
    assert_near(incident->ended - EPOCH, episode->to_ns, 5e9);
    assert_near(incident->time_ns, episode->share * (double)(episode->to_ns - episode->from_ns),
                0.5e9 + 0.02 * (double)(episode->to_ns - episode->from_ns));
}

TEST(a_spell_of_ten_seconds_is_one_incident_with_both_edges_at_any_phase)
{
    for (uint64_t seed = 24, round = 0; round < 600; round++) {
        SCOPED_ARENA(arena);
        struct simulation *simulation = simulation_new(&arena, round % 2 ? 0.3 : 0);
        double from = (double)random_below(&seed, 200000) / 1000,
               seconds = round % 3 ? 10 : 10 + (double)random_below(&seed, 100);

        add_episode(simulation, CAUSE_CPU_LIMIT + round / 6 % 4, from, seconds,
                    0.25 + (double)random_below(&seed, 70) / 100);
        run_until(simulation, from + seconds + 6 + (double)random_below(&seed, 100));

        const struct report report = report_now(simulation);
        assert_int_equal(report.incidents.all.count, 1);
        assert_is_episode(report.incidents.all.items, simulation->episodes.items);
    }
}

TEST(an_oom_kill_is_an_incident_within_five_seconds_in_an_idle_container_too)
{
    for (uint64_t seed = 5, round = 0; round < 100; round++) {
        SCOPED_ARENA(arena);
        struct simulation *simulation = simulation_new(&arena, 0);
        double at = (double)random_below(&seed, 100000) / 1000;

        add_episode(simulation, CAUSE_OOM_KILL, at, 0, 0);
        run_until(simulation, at + 0.1 + (double)(round % 2 * random_below(&seed, 100)));

        const struct report report = report_now(simulation);
        assert_int_equal(report.incidents.all.count, 1);
        assert_near(report.incidents.all.items->started - EPOCH, at * 1e9, 5.01e9);
        assert_contains(report.incidents.all.items->message, "ran out of memory");
    }
}

TEST(an_hour_of_short_bursts_is_no_incident)
{
    for (uint64_t seed = 7, round = 0; round < 4; round++) {
        SCOPED_ARENA(arena);
        struct simulation *simulation = simulation_new(&arena, round % 2 ? 0.2 : 0);

        /* Long bursts that are far apart, or short ones that come often. */
        for (double at = 1; at < 3600;) {
            double seconds = (double)random_below(&seed, round < 2 ? 3000 : 150) / 1000;

            add_episode(simulation, CAUSE_CPU_LIMIT, at, seconds, 0.8);
            at += seconds + (round < 2 ? 8 : 1.5) + (double)random_below(&seed, 5000) / 1000;
        }
        run_until(simulation, 3600);
        assert_int_equal(report_now(simulation).incidents.all.count, 0);
    }
}

TEST(the_worst_and_the_latest_incidents_are_kept_for_over_a_week)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0.005);

    for (int i = 0; i < 40; i++)
        add_episode(simulation, i % 2 ? CAUSE_IO : CAUSE_CPU_LIMIT, 1000.3 + i * 20011,
                    i < HISTORY_WORST_SPELLS ? 300 : 15, 0.6);
    run_until(simulation, 10 * 86400);

    const struct report report = report_now(simulation);
    assert_int_equal(report.incidents.all.count, HISTORY_WORST_SPELLS + HISTORY_LATEST_SPELLS);
    for (size_t i = 0; i < report.incidents.all.count; i++)
        assert_is_episode(
            &report.incidents.all.items[i],
            &simulation->episodes.items[i < HISTORY_WORST_SPELLS ? i : 40 - report.incidents.all.count + i]);
    assert_int_equal(findings_of(&arena, &report).count, 0);
}

TEST(a_cause_is_told_as_present_only_while_it_lasts)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0.3);

    add_episode(simulation, CAUSE_IO, 0, 30, 0.9);
    add_episode(simulation, CAUSE_CPU_CONTENTION, 120, 40, 0.5);
    run_until(simulation, 160);

    struct report report = report_now(simulation);
    finding_list findings = findings_of(&arena, &report);
    assert_int_equal(findings.count, 2);
    assert_contains(findings.items[0].message, "Now: kept off the CPU by other processes for 50% of the last 40 s.");
    assert_string_equal(findings.items[1].message, "Earlier: waited for the disk for 27 s (17% of the run).");
    assert_true(report.incidents.all.items[1].goes_on);

    run_until(simulation, 166);
    report = report_now(simulation);
    assert_int_equal(report.incidents.now.count, 0);
    assert_false(report.incidents.all.items[1].goes_on);
}

TEST(a_stall_that_comes_and_goes_holds_back_now_without_an_incident)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0.1);

    for (int at = 1000; at < 1100; at += 10)
        add_episode(simulation, CAUSE_IO, at, 2, 0.9);
    run_until(simulation, 1097);

    const struct report report = report_now(simulation);
    assert_int_equal(report.incidents.all.count, 0);
    assert_int_equal(report.incidents.now.count, 1);
    assert_near(incident_share(report.incidents.now.items), 0.18, 0.02);
    run_until(simulation, 1125);
    assert_int_equal(report_now(simulation).incidents.now.count, 0);
}

TEST(throttling_is_no_contention_in_a_thread_that_otherwise_moves_between_cpus)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0.15);

    add_episode(simulation, CAUSE_CPU_LIMIT, 10, 15, 0.95);
    run_until(simulation, 35);

    struct report report = report_now(simulation);
    report.cpu_spread = 2;
    *PUSH(&arena, &report.events) = (struct number){"cpu-migrations", "", .group = -1, .scale = 1, .count = {500, 500}};
    assert_near(stalls_of(&report).ns[STALL_CPU_CONTENTION], 0, 1e6);
}

TEST(a_hang_holds_back_now_until_the_container_leaves_its_limit)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0);

    simulation->has_hung = true;
    simulation->memory_limit = 3000 * MIB;
    run_until(simulation, 305);

    struct report report = report_now(simulation);
    assert_contains(findings_of(&arena, &report).items->message, "Now: hung at its memory limit");
    simulation->memory_limit = 8000 * MIB;
    simulation->usual_cpus = 0.1;
    run_until(simulation, 335);
    report = report_now(simulation);
    assert_contains(findings_of(&arena, &report).items->message, "Earlier: hung at");
}

TEST(a_suspend_is_no_incident_and_moves_the_later_ones)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 0);

    simulation->suspended_at_ns = 103 * SECOND;
    simulation->suspended_ns = HOUR;
    add_episode(simulation, CAUSE_CPU_LIMIT, 200, 20, 0.5);
    run_until(simulation, 300);

    const struct report report = report_now(simulation);
    assert_int_equal(report.incidents.all.count, 1);
    assert_near(report.incidents.all.items->started - EPOCH, HOUR + 200 * SECOND, 1e9);
}

static struct report stored_and_read(struct arena *arena, const struct report *report, size_t *history_bytes)
{
    struct text json = {.arena = arena};
    const struct json *root;
    struct report read;
    struct error error;

    report_put(&(struct json_writer){&json, .line_depth = 2}, report);
    *history_bytes = strlen(strstr(json.bytes, "\"history\""));
    assert_int_equal(json_parse(arena, json.bytes, json.length, &root, &error), 0);
    assert_int_equal(report_from_json(arena, root, &read, &error), 0);
    return read;
}

TEST(a_stored_history_gives_exact_windows_for_a_week_within_128_kib)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 200);
    size_t bytes;

    for (int i = 0; i < 40; i++)
        add_episode(simulation, CAUSE_CPU_LIMIT + i % 4, 500 + i * 17003, 100, 0.6);
    run_until(simulation, 8 * 86400 + 3);

    const struct report live = report_now(simulation), report = stored_and_read(&arena, &live, &bytes);
    assert_in_range(bytes, 32 << 10, 128 << 10);
    assert_in_range(sizeof simulation->stored + sizeof simulation->recorder, 0, 128 << 10);
    assert_int_equal(report.incidents.all.count, live.incidents.all.count);
    for (uint64_t seed = 3, round = 0; round < 300; round++) {
        uint64_t age_ns = SECOND * (30 + random_below(&seed, round % 2 ? 3560 : 7 * 86400)),
                 since = report.ended - age_ns;
        uint64_t until = since + SECOND * (2 + random_below(&seed, 25)),
                 step_ns = age_ns <= HOUR ? 10 * SECOND : 2 * HOUR;
        struct report window;

        assert_int_equal(report_window(&arena, &report, since, until, &window, &(struct error){0}), 0);
        assert_in_range(window.started, since - step_ns - MILLISECOND, since + SECOND);
        assert_in_range(window.ended, until - SECOND, until + step_ns + MILLISECOND);

        const struct history_reading from = truth_at(simulation, window.started - EPOCH),
                                     to = truth_at(simulation, window.ended - EPOCH);
        assert_near(window.events.items->count.value, to.totals[HISTORY_FIRST_EVENT] - from.totals[HISTORY_FIRST_EVENT],
                    0);
        assert_near(resource_value(&window, RESOURCE_IO_PRESSURE),
                    to.totals[HISTORY_IO_PRESSURE] - from.totals[HISTORY_IO_PRESSURE], 1000);
    }
}

TEST(a_reading_that_is_half_overwritten_is_left_out)
{
    SCOPED_ARENA(arena);
    struct simulation *simulation = simulation_new(&arena, 1);

    run_until(simulation, 105);
    assert_int_equal(report_now(simulation).history.readings.count, 12);
    simulation->stored[2].totals[HISTORY_CPU_USER] += HOUR;
    assert_int_equal(report_now(simulation).history.readings.count, 11);
}

/* Threads that together have `burst_ms` of work at the start of each `every_ms`, under the kernel's CPU limit. */
struct load {
    unsigned threads, burst_ms, every_ms;
};

/* Runs for 20 s in steps of 1 ms. Returns the time for which work was waiting or running. */
static unsigned run_under_limit(struct load load, double limit, struct history_recorder *recorder,
                                struct report *report)
{
    struct demand_sample totals = {.quota_ns = (uint64_t)(limit * 1e8), .period_ns = 100 * MILLISECOND};
    double work_ms = 0, quota_ms = 0, throttled_ms = 0;
    unsigned busy_ms = 0;

    history_start(recorder, &totals);
    for (unsigned ms = 0; ms < 20000; ms++) {
        if (ms % 100 == 37) {
            quota_ms = limit * 100;
            totals.throttled_periods += throttled_ms > 0;
            totals.throttled_ns += (uint64_t)(throttled_ms * 1e6);
            throttled_ms = 0;
        }
        work_ms += ms % load.every_ms ? 0 : load.burst_ms;

        double wanted = fmin(work_ms, load.threads), done = limit ? fmin(wanted, quota_ms) : wanted;
        busy_ms += wanted > 0;
        work_ms -= done;
        quota_ms -= done;
        throttled_ms += done < wanted ? load.threads - done : 0;
        totals.cpu_ns += (uint64_t)(done * 1e6);
        totals.offset_ns += MILLISECOND;
        recorder->last.cpus_used = load.threads;
        if (recorder->sample_due_ns ? totals.offset_ns > recorder->sample_due_ns : ms % 5000 == 5000 - 1)
            history_add_sample(recorder, &totals, &recorder->last);
    }
    report->resources.items[RESOURCE_CPU_USER].count.value = totals.cpu_ns;
    report->resources.items[RESOURCE_CPU_THROTTLED].count.value = totals.throttled_ns;
    report->limits = (struct limits){true, limit};
    report->demand.throttled_cpus =
        (double)recorder->throttled_demand / 1000 / fmax((double)totals.throttled_ns / 1e6, 1);
    return busy_ms;
}

static unsigned busy_ms_under(struct arena *arena, struct load load, double limit)
{
    struct report report = new_report(arena, 20 * SECOND);

    return run_under_limit(load, limit, NEW(arena, struct history_recorder, 1), &report);
}

TEST(the_advised_cpu_limit_is_enough_and_at_most_half_more_whatever_the_limit_was)
{
    static const struct load loads[] = {
        {1, 5000, 10000}, {8, 16000, 10000}, {1, 150, 1013}, {4, 600, 2017}, {1, 40, 503}};

    for (size_t i = 0; i < 3 * LENGTH(loads); i++) {
        SCOPED_ARENA(arena);
        const struct load load = loads[i / 3];
        double mean = (double)load.burst_ms / load.every_ms, least = 0.05;
        unsigned unlimited_ms = busy_ms_under(&arena, load, 0);
        struct history_recorder *recorder = NEW(&arena, struct history_recorder, 1);
        struct report report = new_report(&arena, 20 * SECOND);

        while (busy_ms_under(&arena, load, least) > 1.05 * unlimited_ms)
            least *= 1.03;
        run_under_limit(load, i % 3 == 0 ? 0 : i % 3 == 1 ? 1.3 * mean : 0.7 * least, recorder, &report);
        report.demand.histogram = histogram_of(&arena, recorder->demand_ns);

        const struct cpu_need need = cpu_need_of(&report);
        double advised = cpu_limit_for(need.cpus, 0);
        if (busy_ms_under(&arena, load, advised) > 1.05 * unlimited_ms || advised > 1.5 * least ||
            need.certainty == NEED_LOWER_BOUND)
            fail_msg("case %zu: advised %g (certainty %d), where %g is enough", i, advised, need.certainty, least);
    }
}

TEST(below_a_hundredth_of_a_cpu_steady_work_is_no_burst_and_a_rare_burst_is_one)
{
    static const struct load loads[] = {{1, 1, 211}, {1, 1, 127}, {1, 40, 12007}};

    for (size_t i = 0; i < LENGTH(loads); i++) {
        SCOPED_ARENA(arena);
        struct history_recorder *recorder = NEW(&arena, struct history_recorder, 1);
        struct report report = new_report(&arena, 20 * SECOND);

        run_under_limit(loads[i], 0, recorder, &report);

        double advised = cpu_limit_for(histogram_least_limit(histogram_of(&arena, recorder->demand_ns)), 0);
        assert_near(advised, i < 2 ? 0.1 : 0.45, 0.051);
    }
}

TEST(without_samples_the_lower_bound_of_a_cpu_limit_is_at_most_what_is_enough)
{
    static const struct load loads[] = {{1, 20, 503}, {1, 150, 4013}, {1, 20000, 20000}, {4, 80000, 20000}};
    static const double enough[] = {0.2, 1, 1, 4};

    for (size_t i = 0; i < LENGTH(loads); i++) {
        SCOPED_ARENA(arena);
        struct report report = new_report(&arena, 20 * SECOND);

        run_under_limit(loads[i], 0.05, NEW(&arena, struct history_recorder, 1), &report);
        report.demand = (struct demand){0};

        const struct cpu_need need = cpu_need_of(&report);
        assert_int_equal(need.certainty, NEED_LOWER_BOUND);
        if (need.cpus > 1.01 * enough[i] || need.cpus < (i < 2 ? 0.05 : 0.9 * enough[i]))
            fail_msg("case %zu: at least %g, where %g is enough", i, need.cpus, enough[i]);
    }
}

/* A finished job of 10 s, which began at that second. */
static struct report job(struct arena *arena, unsigned second, unsigned limit_mib, unsigned peak_mib, unsigned anon_mib,
                         unsigned cache_mib)
{
    struct report report = new_report(arena, 10 * SECOND);

    report.started += second * SECOND;
    report.resources.items[RESOURCE_CPU_USER].count.value = 5 * SECOND;
    report.resources.items[RESOURCE_MEMORY_PEAK].count.value = peak_mib * MIB;
    report.resources.items[RESOURCE_MEMORY_ANON_PEAK].count.value = anon_mib * MIB;
    report.limits = (struct limits){true, .memory_bytes = limit_mib * MIB};
    report.demand = (struct demand){.knows_cache = true, .cache_bytes = cache_mib * MIB};
    return report;
}

static struct advised_setting memory_limit_from(struct arena *arena, const struct report *runs, size_t count)
{
    struct evidence evidence = {0};

    for (size_t i = 0; i < count; i++)
        evidence_merge(&evidence, (struct evidence[]){evidence_of(&runs[i])});
    return advice_of(arena, &evidence).settings[SETTING_MEMORY_LIMIT];
}

TEST(memory_advice_leaves_out_cache_that_was_not_needed_and_says_when_it_is_a_lower_bound)
{
    SCOPED_ARENA(arena);
    struct report streams = job(&arena, 0, 2048, 465, 70, 4), rereads = job(&arena, 0, 0, 465, 70, 390);
    struct report fits = job(&arena, 20, 96, 96, 70, 6), killed = job(&arena, 0, 64, 64, 63, 1),
                  thrashes = job(&arena, 0, 100, 100, 30, 60);

    killed.resources.items[RESOURCE_OOM_KILLS].count.value = 1;
    thrashes.resources.items[RESOURCE_IO_READ].count.value = 1000 * MIB;
    thrashes.resources.items[RESOURCE_MEMORY_REFAULTS].count.value = 800 * MIB / 4096;

    struct advised_setting advised = memory_limit_from(&arena, &streams, 1);
    assert_true(advised.value == 96 * MIB && advised.fit == FIT_TOO_HIGH && !advised.is_lower_bound);
    assert_in_range(memory_limit_from(&arena, &rereads, 1).value, 460 * MIB, 1.3 * 460 * MIB);
    advised = memory_limit_from(&arena, (struct report[]){rereads, fits}, 2);
    assert_true(advised.value == 96 * MIB && advised.fit == FIT_RIGHT);

    advised = memory_limit_from(&arena, &killed, 1);
    assert_true(advised.value > 64 * MIB && advised.fit == FIT_TOO_LOW && advised.is_lower_bound);
    assert_false(memory_limit_from(&arena, (struct report[]){killed, fits}, 2).is_lower_bound);

    advised = memory_limit_from(&arena, &thrashes, 1);
    assert_in_range(advised.value, 230 * MIB, 1.3 * 230 * MIB);
    thrashes.resources.items[RESOURCE_IO_READ].status = STATUS_UNSUPPORTED;
    assert_true(memory_limit_from(&arena, &thrashes, 1).is_lower_bound);

    streams.demand.hides_reuse = true;
    assert_true(memory_limit_from(&arena, &streams, 1).is_lower_bound);
}

TEST(a_pods_requests_come_back_from_its_shares_and_its_oom_score)
{
    const uint64_t node = 16000 * MIB;

    for (uint64_t millicpus = 3; millicpus < 9000; millicpus++)
        assert_near(requests_of_spec((struct spec_resources){true, millicpus * 1024 / 1000}).cpus * 1000, millicpus,
                    1e-6);
    for (uint64_t bytes = 64 * MIB; bytes < 15000 * MIB; bytes += 64 * MIB) {
        const struct requests requests = requests_of_pod(
            (struct spec_resources){true, 2, 0, 1000 - 1000 * bytes / node}, "/kubepods/burstable/pod1", 0, node);

        assert_true(requests.memory_bytes == bytes && requests.memory_is_estimate && !requests.cpus);
    }
    assert_int_equal(requests_of_pod((struct spec_resources){true}, "/kubepods/pod1", 100 * MIB, node).memory_bytes,
                     100 * MIB);
    assert_int_equal(
        requests_of_pod((struct spec_resources){true, 2, 0, 1000}, "/kubepods/besteffort/pod1", 0, node).memory_bytes,
        0);
}

static const char *range_of(struct arena *arena, const char *since, const char *until)
{
    struct time_range range;
    struct error error;
    uint64_t now;

    time_parse("2026-03-01T07:30:00Z", &now);
    if (time_range_parse(since, until, now, &range, &error) < 0)
        return arena_strdup(arena, error.message);
    return arena_printf(arena, "%.19s %.19s", time_format(arena, range.since), time_format(arena, range.until));
}

TEST(a_time_of_day_is_the_latest_one_and_an_end_follows_its_start)
{
    SCOPED_ARENA(arena);

    assert_string_equal(range_of(&arena, "07:24", "7:35:10"), "2026-03-01T07:24:00 2026-03-01T07:35:10");
    assert_string_equal(range_of(&arena, "23:50", "00:10"), "2026-02-28T23:50:00 2026-03-01T00:10:00");
    assert_string_equal(range_of(&arena, "2026-02-20", "12:00"), "2026-02-20T00:00:00 2026-02-20T12:00:00");
    assert_string_equal(range_of(&arena, "09:24+02:00", "1m"), "2026-03-01T07:24:00 2026-03-01T07:29:00");
    assert_contains(range_of(&arena, NULL, "08:00"), " 2026-02-28T08:00:00");
    assert_contains(range_of(&arena, "1m", "2m"), "is before --since");
    assert_contains(range_of(&arena, "24:00", NULL), "a time of day");
    assert_contains(range_of(&arena, "", NULL), "a time of day");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spell_of_ten_seconds_is_one_incident_with_both_edges_at_any_phase),
        cmocka_unit_test(an_oom_kill_is_an_incident_within_five_seconds_in_an_idle_container_too),
        cmocka_unit_test(an_hour_of_short_bursts_is_no_incident),
        cmocka_unit_test(the_worst_and_the_latest_incidents_are_kept_for_over_a_week),
        cmocka_unit_test(a_cause_is_told_as_present_only_while_it_lasts),
        cmocka_unit_test(a_stall_that_comes_and_goes_holds_back_now_without_an_incident),
        cmocka_unit_test(throttling_is_no_contention_in_a_thread_that_otherwise_moves_between_cpus),
        cmocka_unit_test(a_hang_holds_back_now_until_the_container_leaves_its_limit),
        cmocka_unit_test(a_suspend_is_no_incident_and_moves_the_later_ones),
        cmocka_unit_test(a_stored_history_gives_exact_windows_for_a_week_within_128_kib),
        cmocka_unit_test(a_reading_that_is_half_overwritten_is_left_out),
        cmocka_unit_test(below_a_hundredth_of_a_cpu_steady_work_is_no_burst_and_a_rare_burst_is_one),
        cmocka_unit_test(without_samples_the_lower_bound_of_a_cpu_limit_is_at_most_what_is_enough),
        cmocka_unit_test(the_advised_cpu_limit_is_enough_and_at_most_half_more_whatever_the_limit_was),
        cmocka_unit_test(memory_advice_leaves_out_cache_that_was_not_needed_and_says_when_it_is_a_lower_bound),
        cmocka_unit_test(a_pods_requests_come_back_from_its_shares_and_its_oom_score),
        cmocka_unit_test(a_time_of_day_is_the_latest_one_and_an_end_follows_its_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
