/* The statistics of a comparison against known values and in simulations, and what users type for one. */
#include "base/child.h"
#include "base/clock.h"
#include "compare/gate.h"
#include "engine/run_arguments.h"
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

/* Student's own data, on the hours of sleep gained: Welch's interval is from -0.2055 to 3.3655. */
TEST(welchs_interval_is_that_of_the_sleep_data)
{
    struct estimate estimate = estimate_welch((struct moments){0.75, 3.200556, 10}, (struct moments){2.33, 4.009, 10});

    assert_near(estimate.centre, 1.58, 1e-9);
    assert_near(estimate.margin, 1.7855, 0.002);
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
    struct figure never = {.sample.count = LENGTH(zeros), .values = zeros},
                  once = {.sample.count = LENGTH(one_above), .values = one_above, .most = 31.5};
    struct change changes[] = {change_by_rounds(&never, &never, 0.05), change_by_rounds(&never, &once, 0.05)};

    for (size_t i = 0; i < LENGTH(changes); i++) {
        assert_false(changes[i].is_significant);
        assert_true(isnan(changes[i].low) && isnan(changes[i].high));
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
    *PUSH(arena, &run.events) = (struct report_event){"task-clock", "ns", .scale = 1, .count.value = (uint64_t)cpu_ns};
    for (size_t i = 0; i < simulation->other_events; i++)
        *PUSH(arena, &run.events) =
            (struct report_event){arena_printf(arena, "event%zu", i), "", .scale = 1,
                                  .count.value = (uint64_t)(1e6 * exp(0.1 * normal(&simulation->seed)))};
    return run;
}

/* A load makes every run 30% slower. It comes or goes before one run in ten. */
static struct comparison simulate(struct arena *arena, struct simulation *simulation)
{
    struct comparison_request request = {METHOD_ROUNDS};
    report_list runs[2] = {0};
    side_list sides = {0};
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
    sides_add(arena, &sides, runs[0]);
    sides_add(arena, &sides, runs[1]);
    assert_int_equal(rule_parse(arena, simulation->rule, PUSH(arena, &request.rules), &(struct error){0}), 0);
    return comparison_make(arena, sides, request);
}

static size_t count_failures(struct simulation simulation, size_t trials)
{
    size_t failures = 0;

    for (size_t trial = 0; trial < trials; trial++) {
        SCOPED_ARENA(arena);
        struct comparison comparison = simulate(&arena, &simulation);

        failures += gate_judge(&comparison) == RULING_FAILED;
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

/* As on a shared VM: the CPU has three speeds, and takes one of them anew before three runs in five. */
static enum ruling_outcome judge_at_leaping_speeds(struct simulation *simulation)
{
    static const double slowdowns[] = {1, 1.8, 2.35};
    SCOPED_ARENA(arena);
    struct comparison_request request = {METHOD_ROUNDS, .looks = GATE_MOST_LOOKS};
    report_list runs[2] = {0};
    double slowdown = 1;

    assert_int_equal(rule_parse(&arena, simulation->rule, PUSH(&arena, &request.rules), &(struct error){0}), 0);
    for (unsigned looks = 1;; looks++) {
        side_list sides = {0};

        while (runs[1].count < simulation->rounds << (looks - 1)) {
            size_t side = runs[0].count > runs[1].count;

            if (random_below(&simulation->seed, 5) < 3)
                slowdown = slowdowns[random_below(&simulation->seed, LENGTH(slowdowns))];
            *PUSH(&arena, &runs[side]) =
                simulated_run(&arena, simulation, slowdown * (side ? 1 + simulation->rise : 1));
        }
        sides_add(&arena, &sides, runs[0]);
        sides_add(&arena, &sides, runs[1]);

        struct comparison comparison = comparison_make(&arena, sides, request);
        enum ruling_outcome worst = gate_judge(&comparison);
        if (!gate_wants_more_runs(worst, looks))
            return worst;
    }
}

TEST(a_gate_goes_on_until_it_can_tell_a_rise_from_a_cpu_whose_speed_leaps)
{
    struct simulation equal = {7, 10, 0, 0, 0.04, "task-clock>5%"}, risen = {8, 10, 0, 0.1, 0.04, "task-clock>5%"};
    size_t false_alarms = 0, caught = 0;

    for (size_t trial = 0; trial < 200; trial++) {
        false_alarms += judge_at_leaping_speeds(&equal) >= RULING_UNDECIDED;
        caught += judge_at_leaping_speeds(&risen) == RULING_FAILED;
    }
    assert_in_range(false_alarms, 0, 5);
    assert_in_range(caught, 190, 200);
}

TEST(a_table_of_thirty_equal_rows_seldom_has_a_significant_one)
{
    struct simulation simulation = {5, 10, 28, 0, 0.05, "task-clock>5%"};
    size_t tables = 0;

    for (size_t trial = 0; trial < 200; trial++) {
        SCOPED_ARENA(arena);
        struct comparison comparison = simulate(&arena, &simulation);
        bool has_alarm = false;

        assert_int_equal(comparison.rows.count, 30);
        each (row, comparison.rows)
            has_alarm |= row->changes[1].is_significant;
        tables += has_alarm;
    }
    assert_in_range(tables, 0, 15);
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
    const struct estimate estimate = {0.5, 1 / sqrt(5), 2.776 / sqrt(5), 0.05, 5};

    assert_in_range(estimate_count_to_exclude(estimate, 0), 34, 38);
    assert_int_equal(estimate_count_to_exclude(estimate, 0.5), 0);
}

TEST(a_rule_takes_the_units_that_people_write)
{
    static const struct {
        const char *text, *unit;
        double limit; /* NaN if it is refused */
    } rules[] = {{"memory_peak>512MiB", "bytes", 0x1p29},
                 {" memory_peak >= 1.5 gb ", "bytes", 1.5e9},
                 {"task-clock>2s", "ns", 2e9},
                 {"page-faults>10k", "", 1e4},
                 {"ipc<-5 %", "", -5},
                 {"task-clock>5", "ns", NAN},
                 {"task-clock>5MiB", "ns", NAN},
                 {"task-clock>5,5%", "ns", NAN}};
    SCOPED_ARENA(arena);
    struct error error;
    struct rule rule;

    for (size_t i = 0; i < LENGTH(rules); i++) {
        assert_int_equal(rule_parse(&arena, rules[i].text, &rule, &error), 0);
        assert_int_equal(rule_take_unit(&rule, rules[i].unit, &error), isnan(rules[i].limit) ? -1 : 0);
        assert_true(isnan(rules[i].limit) || rule.limit == rules[i].limit);
    }
    assert_int_equal(rule_parse(&arena, "task-clock", &rule, &error), -1);
    assert_int_equal(rule_parse(&arena, ">5%", &rule, &error), -1);
}

TEST(a_side_is_split_as_a_shell_does_and_its_image_is_found)
{
    static const char *const sides[][2] = {{"app:1", "app:1"},
                                           {" --rm  -it\t-e A=1 -eB --cpus=2 --name 'a b' app x\r\n", "app|x"},
                                           {"--init -dp 80:80 -- app sh -c 'echo \"$A\" | wc' \"\" a\\ b \"\\\"\\n\"",
                                            "app|sh|-c|echo \"$A\" | wc||a b|\"\\n"},
                                           {"app \\\n  --rm", "app|--rm"},
                                           {"--memory 1g", ""}};
    SCOPED_ARENA(arena);
    struct error error;
    strings words;

    for (size_t i = 0; i < LENGTH(sides); i++) {
        assert_int_equal(command_split(&arena, sides[i][0], &words, &error), 0);
        assert_string_equal(join(&arena, run_arguments_parse(&arena, words).job, "|"), sides[i][1]);
    }
    assert_int_equal(command_split(&arena, "app 'x", &words, &error), -1);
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
        cmocka_unit_test(a_table_of_thirty_equal_rows_seldom_has_a_significant_one),
        cmocka_unit_test(an_interval_holds_the_true_change_as_often_as_it_says),
        cmocka_unit_test(the_runs_that_it_would_take_are_those_of_a_power_table),
        cmocka_unit_test(a_rule_takes_the_units_that_people_write),
        cmocka_unit_test(a_side_is_split_as_a_shell_does_and_its_image_is_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
