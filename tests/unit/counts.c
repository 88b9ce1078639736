/* Scaling, statuses, the timeline and sums. */
#include "base/clock.h"
#include "node/summary.h"
#include "render/format.h"
#include "run/meter.h"

#include "store/codec.h"
#include "tests/unit/unit.h"

/* A report of two events, of which the first is on `pmus` PMUs, and of their ratio. */
struct fixture {
    struct report report;
    struct meter meter;
};

static struct fixture make_fixture(struct arena *arena, int pmus)
{
    struct fixture fixture = {{.container.id = "id", .run_id = "run"}, meter_new(arena, NULL, &cgroup_source)};

    for (int i = 0; i < 2; i++) {
        *PUSH(arena, &fixture.report.events) = (struct number){i ? "b" : "a", "", .group = -1, .scale = 1};
        PUSH(arena, &fixture.meter.counts->inputs)->tallies = i ? 1 : pmus;
    }
    for (int i = 0; i <= pmus; i++)
        tally_add(arena, &fixture.meter.counts->tallies, 2);
    for (int i = 0; pmus > 1 && i < pmus; i++)
        PUSH(arena, &fixture.report.events.items[0].pmu_counts)->pmu = "pmu";
    *PUSH(arena, &fixture.report.metrics) =
        (struct report_metric){"ratio", .unit = "", .scale = 1, .program = "e0 e1 /"};
    return fixture;
}

static const struct number *give(struct fixture *fixture, size_t tally, struct reading reading, uint64_t duration_ns)
{
    tally_update(&fixture->meter.counts->tallies.items[tally], 0, reading);
    tally_settle(&fixture->meter.counts->tallies.items[tally]);
    meter_update(&fixture->meter, &fixture->report, 0, duration_ns);
    return fixture->report.events.items;
}

TEST(a_scaled_count_never_falls_and_a_steady_rate_is_recovered)
{
    for (uint64_t seed = 6, round = 0; round < 200; round++) {
        SCOPED_ARENA(arena);
        tally_list tallies = {0};
        struct tally *tally = tally_add(&arena, &tallies, 4);
        struct reading now[4] = {0};

        for (int step = 0; step < 100; step++) {
            size_t cpu = random_below(&seed, 4);
            uint64_t enabled = random_below(&seed, SECOND),
                     running = random_below(&seed, 3) ? random_below(&seed, enabled + 1) : 0;
            uint64_t before = tally->count.value;

            now[cpu].enabled_ns += enabled;
            now[cpu].running_ns += running;
            now[cpu].value += running * (round % 2 ? 3 : random_below(&seed, 50));
            tally_update(tally, cpu, now[cpu]);
            tally_settle(tally);
            assert_true(tally->count.value >= before && tally->count.value >= tally->count.raw);
        }
        if (round % 2)
            assert_near(tally->count.value, 3 * tally->count.enabled_ns, 1e-4 * tally->count.value);
    }
}

TEST(statuses_and_the_shares_of_a_hybrid)
{
    SCOPED_ARENA(arena);
    struct fixture fixture = make_fixture(&arena, 2);

    assert_int_equal(give(&fixture, 0, (struct reading){0}, 1)->status, STATUS_COUNTED);
    assert_int_equal(fixture.report.metrics.items->status, STATUS_UNDEFINED);
    assert_int_equal(give(&fixture, 1, (struct reading){0, 50, 0}, 2)->status, STATUS_STARVED);
    assert_int_equal(fixture.report.metrics.items->status, STATUS_STARVED);
    /* One PMU's rate must not stand in for the other's. */
    const struct number *event = give(&fixture, 0, (struct reading){1000, 10, 10}, 3);
    assert_true(event->status == STATUS_INCOMPLETE && event->count.value == 1000);
    event = give(&fixture, 1, (struct reading){50, 100, 50}, 4);
    assert_true(event->status == STATUS_SCALED && event->count.value == 1100 &&
                event->pmu_counts.items[1].count.value == 100);
}

static size_t timeline_bytes(uint64_t length_ns)
{
    SCOPED_ARENA(arena);
    struct fixture fixture = make_fixture(&arena, 1);
    struct text json = {.arena = &arena};

    for (uint64_t step = 1; step <= 1000; step++)
        give(&fixture, 0, (struct reading){length_ns / 1000 * MIN(step, 500), step, step}, length_ns / 1000 * step);
    rate_list rates = event_rates(&arena, &fixture.report, fixture.report.events.items);
    assert_true(rates.count >= TIMELINE_POINTS / 2 && rates.items[rates.count - 1] == 0);
    assert_near(rates.items[0], 1e9, 1e3);
    assert_near(timeline_since(fixture.report.events.items->points, fixture.report.timeline.step_ns, length_ns, 0),
                length_ns / 2.0, length_ns * 1e-9);
    report_put(&(struct json_writer){.out = &json}, &fixture.report);
    return json.length;
}

TEST(a_months_report_is_no_larger_than_an_hours)
{
    assert_true(timeline_bytes(30 * DAY) <= timeline_bytes(HOUR));
    assert_true(timeline_bytes(3 * SECOND) > 0);
}

TEST(a_sum_takes_a_ratio_only_from_runs_that_have_both_sides)
{
    static const struct reading readings[][2] = {
        {{10, 1, 1}, {1, 1, 1}}, {{90, 1, 1}, {49, 1, 1}}, {{500, 1, 1}, {0, 1, 0}}};
    SCOPED_ARENA(arena);
    struct sum *sum = sum_new(&arena);

    for (size_t i = 0; i < LENGTH(readings); i++) {
        struct fixture fixture = make_fixture(&arena, 1);

        fixture.report.started = i * SECOND;
        give(&fixture, 0, readings[i][0], 2 * SECOND);
        give(&fixture, 1, readings[i][1], 2 * SECOND);
        sum_add(sum, &fixture.report);
    }

    struct report total = sum_result(sum, 0);
    assert_true(total.events.items[0].count.value == 600 && total.events.items[1].status == STATUS_INCOMPLETE);
    assert_true(total.metrics.items->value == 2 && total.metrics.items->status == STATUS_INCOMPLETE);
    assert_int_equal(total.duration_ns, 4 * SECOND);
}

TEST(only_a_real_change_of_the_summary_counts)
{
    assert_false(summaries_differ("{\"counted\":200,\"metrics\":{\"ipc\":1.5}}",
                                  "{\"counted\":200,\"metrics\":{\"ipc\":1.55}}"));
    assert_true(
        summaries_differ("{\"counted\":200,\"metrics\":{\"ipc\":1.5}}", "{\"counted\":200,\"metrics\":{\"ipc\":1.2}}"));
    assert_true(summaries_differ("{\"counted\":200}", "{\"counted\":201}"));
    assert_true(summaries_differ("", "{}"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_scaled_count_never_falls_and_a_steady_rate_is_recovered),
                                       cmocka_unit_test(statuses_and_the_shares_of_a_hybrid),
                                       cmocka_unit_test(a_months_report_is_no_larger_than_an_hours),
                                       cmocka_unit_test(a_sum_takes_a_ratio_only_from_runs_that_have_both_sides),
                                       cmocka_unit_test(only_a_real_change_of_the_summary_counts)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
