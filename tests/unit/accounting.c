/* Totals from the kernel's text, and findings from totals. */
#include "analysis/slowdown.h"
#include "analysis/without_setup.h"
#include "base/clock.h"
#include "cgroup/disks.h"
#include "cgroup/run_totals.h"
#include "node/summary.h"
#include "tests/unit/unit.h"

static const struct slowdown_request single_runs = {"B", NAN, false};

TEST(a_stacked_disk_is_not_counted_twice)
{
    const struct stacked_drivers stacked = {{253, 9}};
    struct disk_bytes v2 = disk_bytes_parse(
        "253:0 rbytes=70 wbytes=500 rios=1 wios=2\n8:0 rbytes=30 wbytes=200\n8:16 rbytes=40 wbytes=300\n", &stacked);
    struct disk_bytes v1 =
        disk_bytes_parse("8:0 Read 11\n8:0 Write 22\n8:0 Sync 33\n8:0 Total 33\nTotal 33\n", &stacked);
    struct disk_bytes only_stacked =
        disk_bytes_parse("253:1 rbytes=5 wbytes=9\n253:0 rbytes=5 wbytes=9\n8:0 \n", &stacked);

    assert_true(v2.read == 70 && v2.written == 500);
    assert_true(v1.read == 11 && v1.written == 22);
    assert_true(only_stacked.read == 5 && only_stacked.written == 9);
}

TEST(on_cgroup_v1_bytes_are_exact_only_if_every_disk_has_had_a_limit)
{
    SCOPED_ARENA(arena);
    SCOPED_TREE(root, &arena);
    const struct cgroup cgroup = {.path = "/app", .directory = arena_printf(&arena, "%s/blkio/app", root)};
    const char *counted = "blkio/blkio.throttle.io_service_bytes_recursive";
    const char *disks[][3] = {{"vda", "254:0", "800"}, {"vdb", "254:16", "800"}, {"loop0", "7:0", "0"}};

    for (size_t i = 0; i < LENGTH(disks); i++) {
        put_file(root, arena_printf(&arena, "sys/block/%s/dev", disks[i][0]), disks[i][1]);
        put_file(root, arena_printf(&arena, "sys/block/%s/size", disks[i][0]), disks[i][2]);
    }
    put_file(root, counted, "Total 0\n");
    assert_int_equal(v1_disk_coverage(root, &cgroup), DISKS_NONE_COUNTED);
    put_file(root, counted, "254:16 Read 0\n254:16 Write 0\nTotal 0\n");
    assert_int_equal(v1_disk_coverage(root, &cgroup), DISKS_SOME_COUNTED);
    put_file(root, counted, "254:16 Read 0\n254:0 Read 0\nTotal 0\n");
    assert_int_equal(v1_disk_coverage(root, &cgroup), DISKS_ALL_COUNTED);
}

TEST(no_total_falls_and_cpu_time_keeps_its_sum)
{
    for (uint64_t seed = 11, round = 0; round < 200; round++) {
        struct measurement reading[RESOURCE_COUNT] = {0}, before[RESOURCE_COUNT] = {0}, now[RESOURCE_COUNT];
        struct run_totals run_totals = run_totals_new();

        for (uint64_t step = 0, cpu_ns = 0; step < 20; step++) {
            bool is_gone = step && !random_below(&seed, 4);

            cpu_ns += is_gone ? 0 : random_below(&seed, 1000);
            reading[RESOURCE_CPU_USER].value = random_below(&seed, cpu_ns + 1);
            reading[RESOURCE_CPU_SYSTEM].value = cpu_ns - reading[RESOURCE_CPU_USER].value;
            reading[RESOURCE_CPU_USER].status = reading[RESOURCE_CPU_SYSTEM].status =
                is_gone ? STATUS_INVALID : STATUS_COUNTED;
            run_totals_add_reading(&run_totals, reading);
            run_totals_get(&run_totals, "outdated", now);
            assert_int_equal(now[RESOURCE_CPU_USER].value + now[RESOURCE_CPU_SYSTEM].value, cpu_ns);
            assert_true(now[RESOURCE_CPU_USER].value >= before[RESOURCE_CPU_USER].value);
            assert_true(now[RESOURCE_CPU_SYSTEM].value >= before[RESOURCE_CPU_SYSTEM].value);
            assert_int_equal(now[RESOURCE_CPU_USER].status, is_gone ? STATUS_INCOMPLETE : STATUS_COUNTED);
            memcpy(before, now, sizeof before);
        }
    }
}

static void add_count(struct arena *arena, struct report *report, const char *name, double value)
{
    *PUSH(arena, &report->events) = (struct number){name, "", .group = -1, .scale = 1, .count.value = (uint64_t)value};
}

static void set_total(struct report *report, enum resource resource, double value)
{
    report->resources.items[resource].count.value = (uint64_t)value;
}

/* One thread that computes for so long, and that nothing holds back. */
static struct report busy_run(struct arena *arena, double seconds)
{
    struct report report = {.container.id = "id", .run_id = "run", .duration_ns = (uint64_t)(seconds * 1e9)};

    report_add_resources(arena, &report, NULL);
    each (resource, report.resources)
        resource->status = STATUS_COUNTED;
    set_total(&report, RESOURCE_CPU_USER, seconds * 1e9);
    add_count(arena, &report, "task-clock", seconds * 1e9);
    return report;
}

static struct report run_on_pmu(struct arena *arena, double seconds, double instructions, double cycles,
                                double cache_misses)
{
    struct report report = busy_run(arena, seconds);

    add_count(arena, &report, "instructions", instructions);
    add_count(arena, &report, "cycles", cycles);
    add_count(arena, &report, "cache-misses", cache_misses);
    return report;
}

TEST(a_pmu_tells_more_instructions_from_slower_ones)
{
    SCOPED_ARENA(arena);
    const struct report base = run_on_pmu(&arena, 1, 6e9, 3e9, 1e6);
    const struct {
        struct report b;
        enum cause cause;
        const char *words;
    } cases[] = {
        {run_on_pmu(&arena, 2, 12e9, 6e9, 2e6), CAUSE_MORE_WORK, "100% more instructions"},
        {run_on_pmu(&arena, 2, 6e9, 6e9, 9e6), CAUSE_SLOWER_CPU, "50% lower IPC. Try --profile cache"},
        {run_on_pmu(&arena, 2, 6e9, 6e9, 1e6), CAUSE_SLOWER_CPU, "--profile topdown"},
        {run_on_pmu(&arena, 2, 6e9, 3e9, 1e6), CAUSE_SLOWER_CPU, "50% lower frequency"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct slowdown slowdown = slowdown_between(&arena, &base, &cases[i].b, single_runs);

        assert_int_equal(slowdown.findings.count, 1);
        assert_int_equal(slowdown.findings.items->cause, cases[i].cause);
        assert_contains(slowdown.findings.items->message, cases[i].words);
    }
}

TEST(what_a_hypervisor_took_is_not_more_work)
{
    SCOPED_ARENA(arena);
    struct report a = busy_run(&arena, 1), b = busy_run(&arena, 1.6);

    set_total(&b, RESOURCE_CPU_USER, 1e9);
    assert_int_equal(slowdown_between(&arena, &a, &b, single_runs).findings.count, 0);

    b.duration_ns += 300 * MILLISECOND;
    set_total(&b, RESOURCE_CPU_THROTTLED, 3e8);
    struct slowdown slowdown = slowdown_between(&arena, &a, &b, single_runs);
    assert_true(slowdown.lacks_steal);
    assert_int_equal(slowdown.findings.count, 1);
    assert_int_equal(slowdown.findings.items->cause, CAUSE_CPU_LIMIT);
    assert_near(slowdown.ns, 3e8, 1e3);
}

TEST(the_causes_share_out_a_slowdown_as_it_was_made)
{
    for (uint64_t seed = 12, round = 0; round < 500; round++) {
        SCOPED_ARENA(arena);
        double made[CAUSE_COUNT] = {0}, all_ns = 0;
        const enum cause causes[] = {CAUSE_MORE_WORK, CAUSE_CPU_LIMIT, CAUSE_CPU_CONTENTION, CAUSE_IDLE};

        for (size_t i = 0; i < LENGTH(causes); i++)
            all_ns += made[causes[i]] = (double)random_below(&seed, 4) * 5e8;

        struct report a = busy_run(&arena, 1), b = busy_run(&arena, 1 + made[CAUSE_MORE_WORK] / 1e9);
        b.duration_ns = (uint64_t)(1e9 + all_ns);
        set_total(&b, RESOURCE_CPU_THROTTLED, made[CAUSE_CPU_LIMIT]);
        set_total(&b, RESOURCE_CPU_PRESSURE, made[CAUSE_CPU_LIMIT] + made[CAUSE_CPU_CONTENTION]);
        set_total(&b, RESOURCE_CPU_STARVED, made[CAUSE_CPU_LIMIT] + made[CAUSE_CPU_CONTENTION]);

        struct slowdown slowdown = slowdown_between(&arena, &a, &b, single_runs);
        each (finding, slowdown.findings) {
            assert_near(finding->ns, made[finding->cause], 1e3);
            made[finding->cause] = 0;
        }
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
            assert_true(made[cause] <= all_ns / 10);
        assert_int_equal(slowdown_between(&arena, &b, &a, single_runs).findings.count, 0);
    }
}

TEST(throttling_on_many_cpus_is_told_as_wall_clock_time)
{
    SCOPED_ARENA(arena);
    struct report report = busy_run(&arena, 1);

    /* Four threads under a limit of one CPU, on a kernel without pressure figures. */
    set_total(&report, RESOURCE_CPU_THROTTLED, 3e9);
    report.resources.items[RESOURCE_CPU_PRESSURE].status = report.resources.items[RESOURCE_CPU_STARVED].status =
        STATUS_UNSUPPORTED;
    report.limits.cpus = 1;
    report.container.pod.namespace = "shop";

    finding_list findings = findings_of(&arena, &report);
    assert_int_equal(findings.count, 1);
    assert_string_equal(findings.items->message, "Held back by its CPU limit of 1 for 750 ms (75% of the run). Raise "
                                                 "resources.limits.cpu to at least 4300m; that is only a lower bound.");
}

TEST(an_uncertain_set_up_makes_the_own_part_an_estimate)
{
    SCOPED_ARENA(arena);
    struct report report = busy_run(&arena, 1);

    report.setup = (struct setup_part){true, 4e8, 0};
    report.events.items->setup = (struct setup_part){true, 4e8, 1e3};
    assert_int_equal(report_without_setup(&arena, &report).events.items->count.value, 6e8);
    assert_int_equal(report_without_setup(&arena, &report).events.items->status, STATUS_COUNTED);
    report.events.items->setup.error = 1e7;
    assert_int_equal(report_without_setup(&arena, &report).events.items->status, STATUS_SCALED);

    report.events.items->unit = "";
    report.events.items->count.value = 1200;
    report.events.items->setup = (struct setup_part){true, 2, 2};
    assert_int_equal(report_without_setup(&arena, &report).events.items->status, STATUS_SCALED);
}

TEST(the_node_summary_has_rates_and_the_highest_peak)
{
    SCOPED_ARENA(arena);
    CLEANUP(window_free) struct window window = {0};

    window_begin(&window, 0, &(struct arena){0}, (report_list){0});
    for (int i = 1; i <= 2; i++) {
        struct report report = busy_run(&arena, 10);

        report.run_id = report.container.id = i == 1 ? "one" : "two";
        set_total(&report, RESOURCE_CPU_THROTTLED, i * 5e9);
        set_total(&report, RESOURCE_MEMORY_PEAK, i * 100);
        set_total(&report, RESOURCE_OOM_KILLS, 1);
        window_add(&window, &report, &(struct moment){100 * SECOND, .wall_ns = report.started + 50 * SECOND});
    }

    const char *summary = window_summary(&arena, &window, 100 * SECOND, 1, 8192);
    assert_contains(summary, "\"cpu_user\":0.2,\"cpu_system\":0,\"cpu_throttled\":0.15,");
    assert_contains(summary, "\"memory_peak\":200,\"memory_refaults\":0,\"oom_kills\":2,");
    assert_contains(
        summary,
        "\"top\":[{\"container\":\"two\",\"time_lost\":0.05,\"cpus\":0.1,\"cpu_throttled\":0.1,\"memory_peak\":200}]");
}

/* One that has used 0.1 CPUs ever since the boot, as it was read at that time. */
static struct report steady_run(struct arena *arena, double seconds)
{
    struct report report = busy_run(arena, seconds / 10);

    report.outcome = OUTCOME_RUNNING;
    report.duration_ns = (uint64_t)(seconds * 1e9);
    report.boot.id = "boot";
    return report;
}

static const char *summary_between(struct arena *arena, double first_read, double last_read, uint64_t wall_ns)
{
    CLEANUP(window_free) struct window window = {0};
    struct report first = steady_run(arena, first_read), last = steady_run(arena, last_read);

    window_begin(&window, 100 * SECOND, &(struct arena){0}, (report_list){&first, 1});
    window_add(&window, &last, &(struct moment){110 * SECOND, 110 * SECOND, wall_ns, "boot"});
    return window_summary(arena, &window, 110 * SECOND, 1, 8192);
}

TEST(the_summary_divides_by_the_time_that_counts_cover_whatever_the_wall_clock_does)
{
    SCOPED_ARENA(arena);

    assert_contains(summary_between(&arena, 100, 110, 110 * SECOND), "\"cpus\":0.1}");
    assert_contains(summary_between(&arena, 100, 110, HOUR), "\"cpus\":0.1}");
    assert_contains(summary_between(&arena, 100, 110, 0), "\"cpus\":0.1}");
    assert_contains(summary_between(&arena, 92, 109.8, 110 * SECOND), "\"cpus\":0.1,\"estimate\":true}");
    assert_contains(summary_between(&arena, 99, 102, 110 * SECOND), "\"cpus\":0.1,\"estimate\":true}");
}

TEST(the_summary_leaves_out_steal_time_and_marks_a_container_that_was_adopted_in_its_window)
{
    SCOPED_ARENA(arena);
    CLEANUP(window_free) struct window window = {0};
    struct report report = steady_run(&arena, 10);

    report.reason = "counting began late";
    report.events.items->count.value *= 2;
    window_begin(&window, 0, &(struct arena){0}, (report_list){0});
    report.boot.started_ns = 10 * SECOND;
    window_add(&window, &report, &(struct moment){20 * SECOND, 20 * SECOND, 0, "boot"});
    assert_contains(window_summary(&arena, &window, 20 * SECOND, 1, 8192), "\"cpus\":0.05,\"estimate\":true}");
}

TEST(a_crash_loop_stands_once_in_the_top_list)
{
    SCOPED_ARENA(arena);
    CLEANUP(window_free) struct window window = {0};

    window_begin(&window, 0, &(struct arena){0}, (report_list){0});
    for (int i = 0; i < 3; i++) {
        struct report report = busy_run(&arena, 10);

        report.run_id = report.container.id = arena_printf(&arena, "restart-%d", i);
        report.container.name = "app";
        window_add(&window, &report, &(struct moment){100 * SECOND, .wall_ns = 50 * SECOND});
    }
    assert_contains(window_summary(&arena, &window, 100 * SECOND, 5, 8192),
                    "\"top\":[{\"container\":\"app\",\"cpus\":0.3}]");
}

TEST(a_pods_limit_that_is_its_one_containers_is_told_as_that)
{
    SCOPED_ARENA(arena);
    struct report report = busy_run(&arena, 1);

    report.duration_ns = 10 * SECOND;
    report.limits = (struct limits){.cpus = 0.1, .parent_cpus = 0.1, .parent_throttled_most = true};
    set_total(&report, RESOURCE_CPU_THROTTLED, 9e9);
    set_total(&report, RESOURCE_CPU_PRESSURE, 9e9);
    set_total(&report, RESOURCE_CPU_STARVED, 9e9);
    assert_contains(findings_of(&arena, &report).items->message, "its parent's CPU limit of 0.1");
    report.container.pod.namespace = report.container.pod.name = "shop";
    assert_contains(findings_of(&arena, &report).items->message, "Raise resources.limits.cpu");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stacked_disk_is_not_counted_twice),
        cmocka_unit_test(on_cgroup_v1_bytes_are_exact_only_if_every_disk_has_had_a_limit),
        cmocka_unit_test(no_total_falls_and_cpu_time_keeps_its_sum),
        cmocka_unit_test(a_pmu_tells_more_instructions_from_slower_ones),
        cmocka_unit_test(what_a_hypervisor_took_is_not_more_work),
        cmocka_unit_test(the_causes_share_out_a_slowdown_as_it_was_made),
        cmocka_unit_test(throttling_on_many_cpus_is_told_as_wall_clock_time),
        cmocka_unit_test(an_uncertain_set_up_makes_the_own_part_an_estimate),
        cmocka_unit_test(the_node_summary_has_rates_and_the_highest_peak),
        cmocka_unit_test(the_summary_divides_by_the_time_that_counts_cover_whatever_the_wall_clock_does),
        cmocka_unit_test(the_summary_leaves_out_steal_time_and_marks_a_container_that_was_adopted_in_its_window),
        cmocka_unit_test(a_crash_loop_stands_once_in_the_top_list),
        cmocka_unit_test(a_pods_limit_that_is_its_one_containers_is_told_as_that),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
