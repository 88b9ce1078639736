/* Rollouts and sums over pods, on constructed runs whose CPU time is known at every moment. */
#include "analysis/gate.h"
#include "analysis/groups.h"
#include "analysis/rollout.h"
#include "engine/pod_owner.h"
#include "tests/unit/unit.h"

#define EPOCH (UINT64_C(1700000000) * SECOND)
#define RUNNING (-1)

struct plan {
    struct arena arena;
    report_list runs;
    double now;
};

/* Times are in seconds. The container uses a whole CPU in its first `busy` seconds, and `cpus` from then on. */
static struct report *add_run(struct plan *plan, const char *revision, const char *pod, const char *name,
                              double started, double ended, double busy, double cpus)
{
    struct arena *arena = &plan->arena;
    double length = (ended == RUNNING ? plan->now : ended) - started;
    struct report *run = PUSH(arena, &plan->runs);

    *run = (struct report){.container = {"id", name, .pod = {"shop", pod, pod, "deployment/cart", revision}},
                           .run_id = arena_printf(arena, "%zu", plan->runs.count),
                           .outcome = ended == RUNNING ? OUTCOME_RUNNING : OUTCOME_COMPLETE,
                           .started = EPOCH + (uint64_t)(started * 1e9),
                           .duration_ns = (uint64_t)(length * 1e9)};
    run->ended = run->started + run->duration_ns;
    run->history.started = run->started;
    for (unsigned step = 0; step < length + 10; step += 10) {
        double time = fmin(step, length);
        struct history_reading *reading = PUSH(arena, &run->history.readings);

        reading->offset_ns = (uint64_t)(time * 1e9);
        reading->totals[HISTORY_CPU_USER] = (uint64_t)((fmin(time, busy) + fmax(time - busy, 0) * cpus) * 1e9);
    }
    report_add_resources(arena, run, "");
    run->resources.items[RESOURCE_CPU_USER].status = STATUS_COUNTED;
    run->resources.items[RESOURCE_CPU_USER].history_column = 1 + HISTORY_CPU_USER;
    run->resources.items[RESOURCE_CPU_USER].count.value =
        run->history.readings.items[run->history.readings.count - 1].totals[HISTORY_CPU_USER];
    return run;
}

static void plan_free(struct plan *plan)
{
    arena_free(&plan->arena);
}

#define SCOPED_PLAN(name, time) CLEANUP(plan_free) struct plan name = {.now = time}

static struct rollout rollout_of(struct plan *plan)
{
    const pod_list pods = pods_of(&plan->arena, plan->runs);
    const strings revisions = revisions_by_runs(&plan->arena, pods);

    assert_true(revisions.count >= 2);
    return rollout_plan(&plan->arena, pods, revisions.items[1], revisions.items[0], (struct rollout_request){0});
}

static report_list windows_of(struct plan *plan, const struct rollout *rollout, size_t side)
{
    report_list pods = {0};

    each (pod, rollout->sides[side].pods) {
        report_list own = {0};

        each (run, pod->runs)
            assert_true(rollout_window(&plan->arena, rollout, &rollout->sides[side], run, PUSH(&plan->arena, &own)));
        *PUSH(&plan->arena, &pods) = pod_window(&plan->arena, own);
    }
    return pods;
}

static void assert_cpus(report_list pods, size_t count, double cpus)
{
    assert_int_equal(pods.count, count);
    each (pod, pods)
        assert_near((double)resource_cpu_ns(pod) / (double)pod->duration_ns, cpus, 1e-6);
}

TEST(the_windows_are_equally_long_and_have_neither_the_warm_up_nor_the_rollout)
{
    for (uint64_t seed = 25, round = 0; round < 300; round++) {
        double rollout_at = 45 + (double)random_below(&seed, 3000000) / 1000,
               age = 41 + (double)random_below(&seed, 900000) / 1000;
        SCOPED_PLAN(plan, rollout_at + 3 + age);

        add_run(&plan, "old", "a", "web", 0, rollout_at + 20, 19, 0.1);
        add_run(&plan, "old", "b", "web", 2.7, rollout_at + 35, 19, 0.1);
        add_run(&plan, "new", "c", "web", rollout_at, RUNNING, 19, 0.3);
        add_run(&plan, "new", "d", "web", rollout_at + 3, RUNNING, 19, 0.3);

        const struct rollout rollout = rollout_of(&plan);
        const report_list before = windows_of(&plan, &rollout, 0), after = windows_of(&plan, &rollout, 1);
        assert_int_equal(rollout.too_young_by_ns, 0);
        assert_cpus(before, 2, 0.1);
        assert_cpus(after, 2, 0.3);
        for (size_t i = 0; i < 2; i++) {
            assert_in_range(before.items[i].duration_ns, 20 * SECOND, 5 * MINUTE);
            assert_int_equal(before.items[i].duration_ns, after.items[0].duration_ns);
            assert_int_equal(after.items[i].duration_ns, after.items[0].duration_ns);
            assert_true(before.items[i].ended <= EPOCH + (uint64_t)((rollout_at + 1) * 1e9));
        }
    }
}

TEST(a_pod_is_its_containers_that_ran_together_and_a_rollback_is_the_latest_revision)
{
    SCOPED_PLAN(plan, 1000);

    add_run(&plan, "one", "long-ago", "web", 0, 310, 0, 0.9);
    add_run(&plan, "two", "scaled-down", "web", 300, 500, 0, 0.9);
    add_run(&plan, "two", "a", "init", 300, 340, 40, 0);
    add_run(&plan, "two", "a", "web", 341, 400, 0, 0.9);
    add_run(&plan, "two", "a", "web", 402, 910, 0, 0.2);
    add_run(&plan, "two", "a", "proxy", 341, 910, 0, 0.05);
    add_run(&plan, "one", "b", "init", 900, 925, 25, 0);
    add_run(&plan, "one", "b", "web", 926, RUNNING, 0, 0.1);
    add_run(&plan, "one", "b", "proxy", 926, RUNNING, 0, 0.05);

    const struct rollout rollout = rollout_of(&plan);
    assert_string_equal(rollout.sides[1].revision, "one");
    assert_cpus(windows_of(&plan, &rollout, 0), 1, 0.25);
    assert_cpus(windows_of(&plan, &rollout, 1), 1, 0.15);
    assert_null(rollout.sides[1].failure);
}

TEST(the_memory_of_a_pod_is_that_of_all_its_containers)
{
    SCOPED_PLAN(plan, 100);

    for (uint64_t i = 0; i < 2; i++) {
        struct number *peak =
            &add_run(&plan, "r", "a", i ? "web" : "proxy", 0, RUNNING, 0, 0.1)->resources.items[RESOURCE_MEMORY_PEAK];

        peak->status = STATUS_COUNTED;
        peak->count.value = 88 + 10 * i;
    }

    const struct report pod = pod_window(&plan.arena, plan.runs);
    assert_int_equal(resource_value(&pod, RESOURCE_MEMORY_PEAK), 186);
    assert_int_equal(report_resource(&pod, RESOURCE_MEMORY_PEAK)->status, STATUS_SCALED);
}

TEST(young_pods_are_waited_for_and_a_crash_is_noticed)
{
    SCOPED_PLAN(plan, 115);

    add_run(&plan, "old", "a", "web", 0, 110, 0, 0.1);
    add_run(&plan, "new", "b", "web", 95, 99, 0, 0.1)->exit =
        (struct exit_state){EXIT_BY_CODE, .number = 1, .stopper = STOPPER_NONE};
    add_run(&plan, "new", "b", "web", 100, RUNNING, 0, 0.1);

    const struct rollout rollout = rollout_of(&plan);
    assert_int_equal(rollout.too_young_by_ns, 25 * SECOND);
    assert_int_equal(rollout.sides[1].failure->exit.number, 1);
}

static enum gate_verdict verdict_on(const double before[2], const double after[2])
{
    SCOPED_PLAN(plan, 200);
    struct comparison_request request = {0};
    side_list sides = {0};

    for (size_t i = 0; i < 2; i++) {
        add_run(&plan, "old", i ? "a" : "b", "web", 0, 110, 0, before[i]);
        add_run(&plan, "new", i ? "c" : "d", "web", 100, RUNNING, 0, after[i]);
    }

    const struct rollout rollout = rollout_of(&plan);
    assert_int_equal(rule_parse(&plan.arena, "cpu_user>20%", PUSH(&plan.arena, &request.rules), &(struct error){0}), 0);
    sides_add(&plan.arena, &sides, windows_of(&plan, &rollout, 0));
    sides_add(&plan.arena, &sides, windows_of(&plan, &rollout, 1));

    struct comparison comparison = comparison_make(&plan.arena, sides, request);
    gate_judge(&comparison);
    return gate_verdict(&comparison);
}

TEST(two_pods_a_side_decide_a_rule_if_every_pair_of_them_agrees)
{
    assert_int_equal(verdict_on((double[]){0.100, 0.108}, (double[]){0.101, 0.110}), GATE_PASSED);
    assert_int_equal(verdict_on((double[]){0.100, 0.101}, (double[]){0.250, 0.350}), GATE_FAILED);
    assert_int_equal(verdict_on((double[]){0.100, 0.200}, (double[]){0.110, 0.230}), GATE_CANNOT_JUDGE);
}

TEST(a_workload_is_its_running_pods_and_those_that_have_just_failed)
{
    SCOPED_PLAN(plan, 2000);
    const struct exit_state failure = {EXIT_BY_CODE, .number = 1, .stopper = STOPPER_NONE};
    strings names = {0};

    add_run(&plan, "r", "failed-long-ago", "web", 0, 100, 0, 0.1)->exit = failure;
    add_run(&plan, "r", "crashing", "web", 1900, 1901, 0, 0.1)->exit = failure;
    add_run(&plan, "r", "replaced", "web", 0, 1950, 0, 0.1);
    add_run(&plan, "r", "running", "web", 1940, RUNNING, 0, 0.1);

    const pod_list present = pods_present(&plan.arena, pods_of(&plan.arena, plan.runs));
    each (pod, present)
        *PUSH(&plan.arena, &names) = pod->identity->pod.name;
    assert_string_equal(join(&plan.arena, names, " "), "crashing running");
}

TEST(a_sum_keeps_the_latest_and_the_worst_incidents_however_its_runs_are_split_among_nodes)
{
    SCOPED_PLAN(plan, 5000);
    const struct grouping by_workload = {"workload"};
    struct groups whole = GROUPS(by_workload, &plan.arena), merged = GROUPS(by_workload, &plan.arena);
    struct groups nodes[3] = {GROUPS(by_workload, &plan.arena), GROUPS(by_workload, &plan.arena),
                              GROUPS(by_workload, &plan.arena)};

    /* The earliest are the worst. */
    for (uint64_t seed = 25, i = 0; i < 40; i++) {
        struct report *run = add_run(&plan, "r", arena_printf(&plan.arena, "p%d", (int)i), "web", 0, RUNNING, 0, 0.1);
        struct groups *node = &nodes[random_below(&seed, 3)];
        struct incident incident = {CAUSE_CPU_LIMIT, i * MINUTE,        (i + 1) * MINUTE,
                                    MINUTE,          (50 - i) * SECOND, .message = "m"};

        run->incidents = (struct incidents){true, NULL, {&incident, 1}, true, {&incident, 1}};
        group_add(&whole, groups_find(&whole, run), run, NOT_ENCLOSED);
        group_add(node, groups_find(node, run), run, NOT_ENCLOSED);
    }
    for (size_t i = 0; i < LENGTH(nodes); i++) {
        const struct report part = group_result(nodes[i].all.items[0]);

        group_add(&merged, groups_find(&merged, &part), &part, NOT_ENCLOSED);
    }
    for (size_t way = 0; way < 2; way++) {
        const struct report sum = group_result((way ? merged : whole).all.items[0]);

        assert_int_equal(sum.runs, 40);
        assert_int_equal(sum.incidents.all.count, 12);
        for (size_t i = 0; i < 12; i++)
            assert_int_equal(sum.incidents.all.items[i].started / MINUTE, i < 6 ? i : 28 + i);
        assert_string_equal(sum.incidents.now.items->container, "p0/web");
        assert_int_equal(sum.incidents.now.items->others, 39);
    }
}

TEST(a_revision_has_the_name_of_its_replica_set_or_controller_revision)
{
    SCOPED_ARENA(arena);
    struct label deployment[] = {{"pod-template-hash", "7d9c"}};
    struct label stateful[] = {{"statefulset.kubernetes.io/pod-name", "my-db-0"},
                               {"controller-revision-hash", "my-db-5b8f"}};
    struct label daemon[] = {{"controller-revision-hash", "66d4"}, {"pod-template-generation", "2"}},
                 job[] = {{"job-name", "night"}};

    assert_string_equal(pod_owner_of(&arena, "my-cart-7d9c-x2x4q", (label_list){deployment, 1}).revision,
                        "my-cart-7d9c");
    assert_string_equal(pod_owner_of(&arena, "my-db-0", (label_list){stateful, 2}).revision, "my-db-5b8f");
    assert_string_equal(pod_owner_of(&arena, "logs-x2x4q", (label_list){daemon, 2}).revision, "logs-66d4");
    assert_null(pod_owner_of(&arena, "night-x2x4q", (label_list){job, 1}).revision);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_windows_are_equally_long_and_have_neither_the_warm_up_nor_the_rollout),
        cmocka_unit_test(a_pod_is_its_containers_that_ran_together_and_a_rollback_is_the_latest_revision),
        cmocka_unit_test(the_memory_of_a_pod_is_that_of_all_its_containers),
        cmocka_unit_test(young_pods_are_waited_for_and_a_crash_is_noticed),
        cmocka_unit_test(two_pods_a_side_decide_a_rule_if_every_pair_of_them_agrees),
        cmocka_unit_test(a_workload_is_its_running_pods_and_those_that_have_just_failed),
        cmocka_unit_test(a_sum_keeps_the_latest_and_the_worst_incidents_however_its_runs_are_split_among_nodes),
        cmocka_unit_test(a_revision_has_the_name_of_its_replica_set_or_controller_revision),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
