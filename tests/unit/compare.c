/* The statistics of a comparison against known values and in simulations. */
#include "analysis/evaluate.h"
#include "analysis/quantity.h"
#include "base/clock.h"
#include "render/cells.h"
#include "render/wording.h"
#include "tests/unit/unit.h"

/* From any table of Student's distribution. */
TEST(students_t_has_its_tabled_values)
{
    static const struct {
        size_t freedom;
        double risk, t;
    } table[] = {{1, 0.05, 12.706},  {2, 0.05, 4.303},  {5, 0.05, 2.571},  {9, 0.01, 3.250},
                 {10, 0.001, 4.587}, {30, 0.05, 2.042}, {120, 0.01, 2.617}};

    for (size_t i = 0; i < LENGTH(table); i++)
        assert_near(student_t(table[i].freedom, table[i].risk), table[i].t, 0.001);
}

/* Student's own data, on the hours of sleep gained. Welch's standard error is 0.849, with 17.8 degrees of freedom. */
TEST(welchs_interval_is_that_of_the_sleep_data)
{
    struct estimate estimate = estimate_welch((struct moments){0.75, 3.200556, 10}, (struct moments){2.33, 4.009, 10},
                                              (struct welch_request){.risk = 0.05});

    assert_near(estimate.centre, 1.58, 1e-9);
    assert_near(estimate.margin, 2.110 * 0.8491, 0.002);
}

TEST(a_trimmed_mean_is_not_moved_by_a_wild_value)
{
    const double few[] = {1, 2, 3, 4, 5}, many[] = {1000, 2, 3, 4, 5, 6, 7, 8, 9, 1};
    struct estimate plain = estimate_trimmed(few, LENGTH(few), 0, 0.05),
                    trimmed = estimate_trimmed(many, LENGTH(many), 0, 0.05);
    bool is_outlier[LENGTH(many)];

    assert_near(plain.margin, 2.776 * sqrt(2.5 / 5), 0.001);
    /* Winsorised, they are 3 3 3 4 5 6 7 8 8 8, whose squares about the mean add up to 42.5. */
    assert_near(trimmed.centre, 5.5, 1e-9);
    assert_near(trimmed.margin, 2.571 * sqrt(42.5 / 30), 0.001);
    assert_near(median_of(many, LENGTH(many)), 5.5, 0);
    assert_int_equal(outliers_find(many, LENGTH(many), 0, is_outlier), 1);
    assert_true(is_outlier[0]);
}

TEST(a_rate_that_is_seldom_above_0_has_no_interval_in_percent)
{
    const double zeros[10] = {0}, one_above[10] = {31.5};
    struct distribution never = {.sample.count = LENGTH(zeros), .values = zeros},
                        once = {.sample.count = LENGTH(one_above), .values = one_above, .most = 31.5};
    struct change changes[] = {change_paired(&never, &never, 0.05), change_paired(&never, &once, 0.05)};

    for (size_t i = 0; i < LENGTH(changes); i++) {
        assert_false(change_is_significant(&changes[i]));
        assert_true(isnan(changes[i].mean.low) && isnan(changes[i].mean.high));
    }
}

TEST(every_side_has_every_place_equally_often)
{
    for (size_t sides = 2; sides <= 5; sides++) {
        size_t times[5][5] = {0}, order[5];

        for (size_t round = 0; round < 6 * sides; round++) {
            round_order(sides, round, sides, order);
            for (size_t place = 0; place < sides; place++)
                times[order[place]][place]++;
        }
        for (size_t side = 0; side < sides; side++)
            for (size_t place = 0; place < sides; place++)
                assert_int_equal(times[side][place], 6);
    }
}

static double uniform(uint64_t *seed)
{
    return ((double)random_below(seed, 1000000) + 0.5) / 1e6;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));

    return radius * cos(2 * M_PI * uniform(seed));
}

static struct comparison judged(struct arena *arena, const report_list runs[2], struct comparison_request request,
                                const char *rule)
{
    side_list sides = {0};

    sides_add(arena, &sides, runs[0]);
    sides_add(arena, &sides, runs[1]);
    assert_int_equal(rule_parse(arena, rule, PUSH(arena, &request.rules), &(struct error){0}), 0);

    struct comparison comparison = comparison_make(arena, sides, request);
    gate_judge(&comparison);
    return comparison;
}

struct simulation {
    uint64_t seed;
    size_t rounds, other_events;
    double rise, noise; /* of B's CPU time, and of each run's */
    const char *rule;
};

static struct report simulated_run(struct arena *arena, struct simulation *simulation, double factor)
{
    struct report run = {.container = {"id", .name = "job"}, .run_id = "run", .exit.how = EXIT_BY_CODE};
    double cpu_ns = (double)SECOND * factor * exp(simulation->noise * normal(&simulation->seed));

    run.duration_ns = (uint64_t)(cpu_ns * exp(0.01 * normal(&simulation->seed)));
    *PUSH(arena, &run.events) = (struct number){"task-clock", "ns", .scale = 1, .count.value = (uint64_t)cpu_ns};
    for (size_t i = 0; i < simulation->other_events; i++)
        *PUSH(arena, &run.events) =
            (struct number){arena_printf(arena, "event%zu", i), "", .scale = 1,
                            .count.value = (uint64_t)(1e6 * exp(0.1 * normal(&simulation->seed)))};
    return run;
}

/* A load makes every run 30% slower. It comes or goes before one run in ten. */
static struct comparison simulate(struct arena *arena, struct simulation *simulation)
{
    report_list runs[2] = {0};
    uint64_t order_seed = simulation->seed;
    bool is_loaded = false;

    for (size_t round = 0; round < simulation->rounds; round++) {
        size_t order[2];

        round_order(order_seed, round, 2, order);
        for (size_t place = 0; place < 2; place++) {
            is_loaded ^= random_below(&simulation->seed, 10) == 0;
            *PUSH(arena, &runs[order[place]]) =
                simulated_run(arena, simulation, (is_loaded ? 1.3 : 1) * (order[place] ? 1 + simulation->rise : 1));
        }
    }
    return judged(arena, runs, (struct comparison_request){.is_paired = true}, simulation->rule);
}

static size_t count_failures(struct simulation simulation, size_t trials)
{
    size_t failures = 0;

    for (size_t trial = 0; trial < trials; trial++) {
        SCOPED_ARENA(arena);
        struct comparison comparison = simulate(&arena, &simulation);

        failures += gate_verdict(&comparison) == GATE_FAILED;
    }
    return failures;
}

TEST(a_gate_is_quiet_on_equal_sides_and_catches_a_rise)
{
    assert_in_range(count_failures((struct simulation){1, 10, 0, 0, 0.02, "task-clock>5%"}, 400), 0, 4);
    assert_in_range(count_failures((struct simulation){2, 10, 0, 0, 0.2, "task-clock>5%"}, 400), 0, 10);
    assert_in_range(count_failures((struct simulation){3, 20, 0, 0.1, 0.02, "task-clock>5%"}, 400), 380, 400);
    /* Significant, but within the limit. */
    assert_in_range(count_failures((struct simulation){4, 40, 0, 0.02, 0.005, "task-clock>5%"}, 100), 0, 0);
}

/* By how much the machine and the job slow the next run of that side. */
typedef double slowing(uint64_t *seed, size_t side, size_t round);

/* With as many rounds as `compare` would make. */
static enum gate_verdict judge_in_turns(struct simulation *simulation, slowing *slow)
{
    SCOPED_ARENA(arena);
    report_list runs[2] = {0};

    for (unsigned interim_tests = 1;; interim_tests++) {
        while (runs[1].count < simulation->rounds << (interim_tests - 1)) {
            size_t side = runs[0].count > runs[1].count;
            double factor = slow(&simulation->seed, side, runs[side].count) * (side ? 1 + simulation->rise : 1);

            *PUSH(&arena, &runs[side]) = simulated_run(&arena, simulation, factor);
        }

        struct comparison comparison =
            judged(&arena, runs, (struct comparison_request){true, .interim_tests = GATE_MOST_INTERIM_TESTS},
                   simulation->rule);
        if (!gate_wants_more_rounds(&comparison, interim_tests))
            return gate_verdict(&comparison);
    }
}

static size_t count_verdicts(struct simulation simulation, slowing *slow, enum gate_verdict verdict, size_t trials)
{
    size_t count = 0;

    for (size_t trial = 0; trial < trials; trial++)
        count += judge_in_turns(&simulation, slow) == verdict;
    return count;
}

/* As on a shared VM: the CPU has three speeds, and takes one of them anew before three runs in five. */
static double leaping_speed(uint64_t *seed, size_t side, size_t round)
{
    static const double slowdowns[] = {1, 1.8, 2.35};
    static double slowdown;

    if ((!side && !round) || random_below(seed, 5) < 3)
        slowdown = slowdowns[random_below(seed, LENGTH(slowdowns))];
    return slowdown;
}

TEST(a_gate_goes_on_until_it_can_tell_a_rise_from_a_cpu_whose_speed_leaps)
{
    struct simulation equal = {7, 10, 0, 0, 0.04, "task-clock>5%"}, risen = {8, 10, 0, 0.1, 0.04, "task-clock>5%"};

    assert_in_range(count_verdicts(equal, leaping_speed, GATE_PASSED, 200), 195, 200);
    assert_in_range(count_verdicts(risen, leaping_speed, GATE_FAILED, 200), 190, 200);
}

/* As beside a bursty neighbour: two runs in five take up to 70% more CPU time. */
static double bursts(uint64_t *seed, size_t side, size_t round)
{
    (void)side, (void)round;
    return random_below(seed, 5) < 2 ? 1 + (double)random_below(seed, 70) / 100 : 1;
}

TEST(noise_does_not_end_the_rounds_with_a_pass_of_twice_the_limit)
{
    struct simulation risen = {10, 10, 0, 0.1, 0.04, "task-clock>5%"};

    assert_in_range(count_verdicts(risen, bursts, GATE_PASSED, 300), 0, 1);
}

static double thirty_times_in_one_of_five(uint64_t *seed, size_t side, size_t round)
{
    (void)seed;
    return side && round % 5 == 4 ? 30 : 1;
}

static double ten_times_in_three_of_ten(uint64_t *seed, size_t side, size_t round)
{
    (void)round;
    return side && random_below(seed, 10) < 3 ? 10 : 1;
}

static double more_often_in_b(uint64_t *seed, size_t side, size_t round)
{
    (void)seed;
    return round % 10 < (side ? 4 : 1) ? 10 : 1;
}

static double as_often_on_both_sides(uint64_t *seed, size_t side, size_t round)
{
    (void)side, (void)round;
    return random_below(seed, 5) == 0 ? 10 : 1;
}

TEST(a_cost_that_falls_on_few_runs_fails_the_gate_unless_both_sides_have_it)
{
    struct simulation simulation = {9, 10, 0, 0, 0.05, "task-clock>5%"};

    assert_int_equal(count_verdicts(simulation, thirty_times_in_one_of_five, GATE_FAILED, 50), 50);
    assert_int_equal(count_verdicts(simulation, ten_times_in_three_of_ten, GATE_FAILED, 50), 50);
    assert_int_equal(count_verdicts(simulation, more_often_in_b, GATE_FAILED, 50), 50);
    assert_in_range(count_verdicts(simulation, as_often_on_both_sides, GATE_FAILED, 80), 0, 2);
}

static bool has_significant_row(const struct comparison *comparison)
{
    each (row, comparison->rows)
        if (change_is_significant(&row->changes[1]))
            return true;
    return false;
}

TEST(a_table_of_thirty_equal_rows_seldom_has_a_significant_one)
{
    struct simulation simulation = {5, 10, 28, 0, 0.05, "task-clock>5%"};
    size_t tables = 0;

    for (size_t trial = 0; trial < 200; trial++) {
        SCOPED_ARENA(arena);
        struct comparison comparison = simulate(&arena, &simulation);

        assert_int_equal(comparison.rows.count, 30);
        tables += has_significant_row(&comparison);
    }
    assert_in_range(tables, 0, 10);
}

/* All runs of a side share a speed, which varies from side to side by `drift`. */
static struct comparison simulate_unpaired(struct arena *arena, struct simulation *simulation, double drift)
{
    report_list runs[2] = {0};

    for (size_t side = 0; side < 2; side++) {
        double factor = exp(drift * normal(&simulation->seed)) * (side ? 1 + simulation->rise : 1);

        while (runs[side].count < simulation->rounds)
            *PUSH(arena, &runs[side]) = simulated_run(arena, simulation, factor);
    }
    return judged(arena, runs, (struct comparison_request){0}, simulation->rule);
}

TEST(runs_that_did_not_take_turns_are_not_failed_for_noise_or_drift_but_for_a_rise)
{
    for (size_t runs = 3; runs <= 12; runs *= 2) {
        struct simulation equal = {runs, runs, 10, 0, 0.1, "task-clock>5%"};
        struct simulation risen = {runs, runs, 0, 0.2, 0.01, "task-clock>5%"};
        size_t tables = 0, false_alarms = 0, caught = 0;

        for (size_t trial = 0; trial < 200; trial++) {
            SCOPED_ARENA(arena);
            struct comparison noise = simulate_unpaired(&arena, &equal, 0.06);
            struct comparison rise = simulate_unpaired(&arena, &risen, 0.006);

            tables += has_significant_row(&noise);
            false_alarms += gate_verdict(&noise) == GATE_FAILED;
            caught += gate_verdict(&rise) == GATE_FAILED;
        }
        assert_in_range(tables, 0, 10);
        assert_in_range(false_alarms, 0, 5);
        assert_in_range(caught, 195, 200);
    }
}

/* Runs of a second, with those page faults. The list ends with 0. */
static report_list runs_with_faults(struct arena *arena, const uint64_t *faults)
{
    report_list runs = {0};

    for (; *faults; faults++) {
        struct report *run = PUSH(arena, &runs);

        *run = (struct report){
            .container = {"id", .name = "job"}, .run_id = "run", .exit.how = EXIT_BY_CODE, .duration_ns = SECOND};
        *PUSH(arena, &run->events) = (struct number){"page-faults", "", .scale = 1, .count.value = *faults};
        *PUSH(arena, &run->metrics) =
            (struct report_metric){"fault_rate", .unit = "/s", .scale = 1, .program = "e0 t /"};
        report_add_resources(arena, run, "not simulated");
        report_evaluate(run);
    }
    return runs;
}

#define FAULTS(arena, ...) runs_with_faults(arena, (const uint64_t[]){__VA_ARGS__, 0})

static enum ruling_outcome ruling_on(report_list a, report_list b, struct comparison_request request, const char *rule)
{
    SCOPED_ARENA(arena);

    return judged(&arena, (report_list[]){a, b}, request, rule).judgement.rulings.items->outcome;
}

TEST(a_rule_is_judged_alike_whether_or_not_the_runs_took_turns)
{
    SCOPED_ARENA(arena);
    const report_list steady = FAULTS(&arena, 1000, 1000, 1000);
    const struct {
        report_list b;
        const char *rule;
        enum ruling_outcome outcome;
    } cases[] = {{steady, "page-faults>0%", RULING_PASSED},
                 {FAULTS(&arena, 1030, 1031, 1032), "page-faults>5%", RULING_PASSED},
                 {FAULTS(&arena, 1030, 1040, 1050), "page-faults>5%", RULING_UNSURE},
                 {FAULTS(&arena, 1100, 1101, 1102), "page-faults>5%", RULING_FAILED},
                 {FAULTS(&arena, 2000, 4000, 9000), "page-faults>5%", RULING_UNDECIDED},
                 {FAULTS(&arena, 30000, 40000, 50000), "page-faults>5%", RULING_FAILED},
                 {FAULTS(&arena, 900, 1000, 1100), "page-faults>5%", RULING_UNDECIDED},
                 {FAULTS(&arena, 900, 1000, 1100), "page-faults<-5%", RULING_UNDECIDED},
                 {FAULTS(&arena, 900, 901, 902), "page-faults<-5%", RULING_FAILED},
                 {FAULTS(&arena, 900, 901, 902), "page-faults>-5%", RULING_PASSED},
                 {steady, "page-faults>-5%", RULING_FAILED},
                 {FAULTS(&arena, 900, 940, 980), "page-faults>-5%", RULING_UNDECIDED},
                 {FAULTS(&arena, 900, 1000, 1100), "page-faults>1100", RULING_PASSED},
                 {FAULTS(&arena, 100, 100, 2500), "page-faults>1k", RULING_UNDECIDED},
                 {FAULTS(&arena, 2000, 4000, 9000), "page-faults>1k", RULING_FAILED}};

    for (size_t i = 0; i < LENGTH(cases); i++)
        for (int is_paired = 0; is_paired < 2; is_paired++)
            if (ruling_on(steady, cases[i].b, (struct comparison_request){is_paired}, cases[i].rule) !=
                cases[i].outcome)
                fail_msg("case %zu, %s", i, is_paired ? "paired" : "unpaired");
}

TEST(single_runs_are_taken_as_exact_only_outside_compare_and_without_significant)
{
    SCOPED_ARENA(arena);
    const report_list a = FAULTS(&arena, 1000), b = FAULTS(&arena, 1100);

    assert_int_equal(ruling_on(a, b, (struct comparison_request){0}, "page-faults>5%"), RULING_FAILED);
    assert_int_equal(ruling_on(a, a, (struct comparison_request){0}, "page-faults>5%"), RULING_PASSED);
    assert_int_equal(ruling_on(a, a, (struct comparison_request){.is_paired = true}, "page-faults>5%"), RULING_UNFIT);
    assert_int_equal(ruling_on(a, a, (struct comparison_request){.needs_repeats = true}, "page-faults>5%"),
                     RULING_UNFIT);
    /* The repeats of one side tell how far a single run may be off. */
    assert_int_equal(ruling_on(FAULTS(&arena, 800, 1000, 1200), b, (struct comparison_request){0}, "page-faults>5%"),
                     RULING_UNDECIDED);
}

TEST(work_that_may_not_have_finished_never_passes)
{
    SCOPED_ARENA(arena);
    const report_list a = FAULTS(&arena, 1000, 1000);
    report_list b[7];

    for (size_t i = 0; i < LENGTH(b); i++)
        b[i] = FAULTS(&arena, 1000, 1000);
    b[0].items[1].exit.number = 1;
    b[1].items[1].exit = (struct exit_state){EXIT_BY_SIGNAL, 9};
    b[2].items[1].exit.how = EXIT_NOT_KNOWN;
    b[3].items[1].outcome = OUTCOME_PARTIAL;
    b[4].items[1].outcome = OUTCOME_RUNNING;
    b[5].items[1].was_interrupted = true;
    b[6].items[1].resources.items[RESOURCE_OOM_KILLS] = (struct number){"oom_kills", "", .scale = 1, .count.value = 1};
    for (size_t i = 0; i < LENGTH(b); i++) {
        assert_int_equal(ruling_on(a, b[i], (struct comparison_request){0}, "page-faults>5%"), RULING_UNFIT);
        assert_int_equal(ruling_on(a, b[i], (struct comparison_request){0}, "page-faults>5k"), RULING_UNFIT);
    }
    assert_int_equal(ruling_on(a, a, (struct comparison_request){.unfinished = "killed"}, "page-faults>5%"),
                     RULING_UNFIT);

    struct comparison after_failed_a =
        judged(&arena, (report_list[]){b[0], a}, (struct comparison_request){true}, "page-faults>5k");
    assert_int_equal(gate_verdict(&after_failed_a), GATE_CANNOT_JUDGE);
}

TEST(a_longer_run_on_a_busier_machine_is_no_regression)
{
    SCOPED_ARENA(arena);
    report_list runs[2] = {FAULTS(&arena, 1, 1, 1, 1), FAULTS(&arena, 1, 1, 1, 1)};

    for (size_t i = 0; i < runs[1].count; i++)
        runs[1].items[i].duration_ns = 2 * SECOND + i * MILLISECOND;
    assert_int_equal(ruling_on(runs[0], runs[1], (struct comparison_request){0}, "duration_time>5%"), RULING_FAILED);
    for (size_t i = 0; i < runs[1].count; i++)
        runs[1].items[i].resources.items[RESOURCE_CPU_STARVED] =
            (struct number){"cpu_starved", "ns", .scale = 1, .count.value = SECOND + i * MILLISECOND};
    assert_int_equal(ruling_on(runs[0], runs[1], (struct comparison_request){0}, "duration_time>5%"), RULING_UNDECIDED);
}

TEST(a_rate_is_highlighted_only_if_its_count_changed)
{
    SCOPED_ARENA(arena);
    report_list runs[] = {FAULTS(&arena, 1000, 1000, 1000), FAULTS(&arena, 1010, 1010, 1010),
                          FAULTS(&arena, 9000, 9000, 9000)};

    for (size_t side = 1; side < LENGTH(runs); side++) {
        each (run, runs[side]) {
            run->duration_ns *= 2;
            report_evaluate(run);
        }

        struct comparison comparison =
            judged(&arena, (report_list[]){runs[0], runs[side]}, (struct comparison_request){true}, "page-faults>5%");
        const struct row *rate = comparison_row(&comparison, "fault_rate");
        assert_true(change_is_significant(&rate->changes[1]));
        assert_int_equal(row_is_highlighted(&comparison, rate, 1), side == 2);
    }
}

TEST(a_large_change_reads_as_a_factor)
{
    SCOPED_ARENA(arena);

    assert_string_equal(change_shown(&arena, 3579), "37 times");
    assert_string_equal(change_shown(&arena, 580), "6.8 times");
    assert_string_equal(change_shown(&arena, 150), "+150%");
    assert_string_equal(interval_shown(&arena, (struct percentages){3579, 3400, 3800}), "35 to 39 times");
    assert_string_equal(interval_shown(&arena, (struct percentages){500, -30, 1100}), "-30.0% to 12 times");
}

TEST(an_interval_holds_the_true_change_as_often_as_it_says)
{
    uint64_t seed = 6;
    double values[160];

    for (size_t count = 10; count <= LENGTH(values); count *= 4) {
        size_t misses = 0;

        for (size_t trial = 0; trial < 2000; trial++) {
            for (size_t i = 0; i < count; i++)
                values[i] = 7 + normal(&seed);
            misses += estimate_excludes(estimate_trimmed(values, count, 0, 0.05), 7);
        }
        assert_in_range(misses, 70, 140);
    }
}

/* To show half a standard deviation, four times in five at 5%, the t test takes 34 values. */
TEST(the_runs_that_it_would_take_are_those_of_a_power_table)
{
    const struct estimate estimate = {0.5, 2.776 / sqrt(5), 1 / sqrt(5), 0.05, 5};

    assert_in_range(estimate_count_to_exclude(estimate, 0), 34, 38);
    assert_int_equal(estimate_count_to_exclude(estimate, 0.5), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_has_its_tabled_values),
        cmocka_unit_test(welchs_interval_is_that_of_the_sleep_data),
        cmocka_unit_test(a_trimmed_mean_is_not_moved_by_a_wild_value),
        cmocka_unit_test(a_rate_that_is_seldom_above_0_has_no_interval_in_percent),
        cmocka_unit_test(every_side_has_every_place_equally_often),
        cmocka_unit_test(a_gate_is_quiet_on_equal_sides_and_catches_a_rise),
        cmocka_unit_test(a_gate_goes_on_until_it_can_tell_a_rise_from_a_cpu_whose_speed_leaps),
        cmocka_unit_test(noise_does_not_end_the_rounds_with_a_pass_of_twice_the_limit),
        cmocka_unit_test(a_cost_that_falls_on_few_runs_fails_the_gate_unless_both_sides_have_it),
        cmocka_unit_test(a_table_of_thirty_equal_rows_seldom_has_a_significant_one),
        cmocka_unit_test(runs_that_did_not_take_turns_are_not_failed_for_noise_or_drift_but_for_a_rise),
        cmocka_unit_test(a_rule_is_judged_alike_whether_or_not_the_runs_took_turns),
        cmocka_unit_test(single_runs_are_taken_as_exact_only_outside_compare_and_without_significant),
        cmocka_unit_test(work_that_may_not_have_finished_never_passes),
        cmocka_unit_test(a_longer_run_on_a_busier_machine_is_no_regression),
        cmocka_unit_test(a_rate_is_highlighted_only_if_its_count_changed),
        cmocka_unit_test(a_large_change_reads_as_a_factor),
        cmocka_unit_test(an_interval_holds_the_true_change_as_often_as_it_says),
        cmocka_unit_test(the_runs_that_it_would_take_are_those_of_a_power_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
