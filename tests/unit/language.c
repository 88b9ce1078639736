/* Events, formulas and plans, on a made-up big.LITTLE machine. */
#include "metrics/program.h"
#include "plan/attr.h"
#include "plan/grouping.h"

#include "plan/build.h"
#include "pmu/resolve.h"
#include "tests/unit/unit.h"

#include <errno.h>

static struct arena arena;
static char *root;

static int make_machine(void **state)
{
    static const char *const files[][2] = {
        {"armv8_big/type", "8"},    {"armv8_big/cpus", "0-1"},    {"armv8_big/format/event", "config:0-15"},
        {"armv8_little/type", "9"}, {"armv8_little/cpus", "2-3"}, {"armv8_little/format/event", "config:0-15"}};

    (void)state;
    root = mkdtemp(arena_strdup(&arena, "/tmp/oci-perf-unit.XXXXXX"));
    for (size_t i = 0; i < LENGTH(files); i++)
        put_file(root, arena_printf(&arena, "sys/bus/event_source/devices/%s", files[i][0]), files[i][1]);
    put_file(root, "sys/devices/system/cpu/online", "0,2-3");
    put_file(root, "sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x410fd492");
    put_file(root, "proc/sys/kernel/nmi_watchdog", "1");
    return 0;
}

static int remove_machine(void **state)
{
    (void)state;
    remove_tree(&root);
    arena_free(&arena);
    return 0;
}

static struct machine *machine(void)
{
    return arena_copy(&arena, &(struct machine){.arena = &arena, .root = root}, 1, sizeof(struct machine));
}

/* The formulas are named m0, m1 and so on, and separated by ';'. */
static struct plan plan_of(const char *events, const char *formulas)
{
    strings list = split(&arena, formulas, ";");
    struct profile profile = {.name = "test"};
    struct error error;
    struct plan plan;

    *PUSH(&arena, &profile.events) = events;
    each (formula, list) {
        struct json *members = NEW(&arena, struct json, 3);

        members[0] = (struct json){JSON_OBJECT, .first = members + 1};
        members[1] = (struct json){JSON_STRING, "MetricName", arena_printf(&arena, "m%td", formula - list.items),
                                   .next = members + 2};
        members[2] = (struct json){JSON_STRING, "MetricExpr", *formula};
        *PUSH(&arena, &profile.metrics) = (struct profile_metric){members[1].text, members};
    }
    assert_int_equal(plan_build(machine(), &profile, 1000, &plan, &error), 0);
    return plan;
}

static double value_of(const char *formula)
{
    return program_run(plan_of("cs", formula).metrics.items[0].program,
                       &(struct program_values){(double[]){6}, 1, .seconds = 2});
}

TEST(formulas_mean_what_they_mean_to_perf)
{
    static const struct {
        const char *formula;
        double value;
    } cases[] = {{"cs - 2 - 1", 3},
                 {"1 + cs * 2 % 5", 3},
                 {"-cs * - 2", 12},
                 {"cs / duration_time", 3},
                 {"1.5e1 + .5", 15.5},
                 {"1 | 0 ^ 1", 1},
                 {"cs ^ 1 & 0", 1},
                 {"cs > 1 + 9", 0},
                 {"2 & cs", 1},
                 {"min(cs, 2) + max(cs, 2)", 8},
                 {"d_ratio(cs, cs - 6)", 0},
                 {"1 if cs < 0 else 2 if cs > 9 else 3", 3},
                 {"7 if cs else 1 / (cs - 6)", 7},
                 {"#num_cpus_online + #SMT_on", 3},
                 {"has_event(cycles) + has_event(nothing)", 1},
                 {"source_count(cycles)", 2},
                 {"strcmp_cpuid_str(0x410fd490) + 2 * strcmp_cpuid_str(0x410fd493)", 1},
                 {"m1 * m1; cs + 1", 49}};

    for (size_t i = 0; i < LENGTH(cases); i++)
        if (value_of(cases[i].formula) != cases[i].value)
            fail_msg("%s is %g", cases[i].formula, value_of(cases[i].formula));
    assert_true(isnan(value_of("max(1 / (cs - 6), 1)")));
    assert_int_equal(plan_of("cs", "cycles if #smt_on else cs").events.count, 1);
}

TEST(formulas_have_limits)
{
    struct text deep = {.arena = &arena}, chain = {.arena = &arena}, doubling = {.arena = &arena};

    for (int i = 1; i <= 600; i++)
        text_add(&deep, "(");
    for (int i = 1; i <= 40; i++)
        text_printf(&chain, "m%d;", i);
    for (int i = 1; i <= 30; i++)
        text_printf(&doubling, "m%d + m%d;", i, i);
    text_add(&doubling, "cs");
    assert_contains(plan_of("cs", deep.bytes).metrics.items[0].reason, "500 deep");
    assert_contains(plan_of("cs", chain.bytes).metrics.items[0].reason, "32 deep");
    assert_contains(plan_of("cs", "m1; m2; m0").metrics.items[0].reason, "m0 -> m1 -> m2 -> m0");
    assert_contains(plan_of("cs", "cs + * 2").metrics.items[0].reason, "column 6");
    assert_true(value_of(doubling.bytes) == 6.0 * (1 << 30));
}

static double random_formula(uint64_t *seed, struct text *out, int depth)
{
    if (!depth) {
        uint64_t leaf = random_below(seed, 9);

        text_printf(out, leaf == 6 ? "cs" : "%d", (int)leaf);
        return (double)leaf;
    }

    char sign = "+-*"[random_below(seed, 3)];
    text_add(out, "(");
    double a = random_formula(seed, out, (int)random_below(seed, depth));
    text_printf(out, " %c ", sign);
    double b = random_formula(seed, out, depth - 1);
    text_add(out, ")");
    return sign == '+' ? a + b : sign == '-' ? a - b : a * b;
}

TEST(a_stored_program_computes_its_formula)
{
    for (uint64_t seed = 3, round = 0; round < 300; round++) {
        struct text formula = {.arena = &arena};
        double expected = random_formula(&seed, &formula, 5);

        assert_true(value_of(formula.bytes) == expected);
    }
}

TEST(a_field_takes_its_bits_from_the_lowest_up)
{
    for (uint64_t seed = 4, round = 0; round < 2000; round++) {
        struct pmu_field field = {"f", 1, random_below(&seed, 1ULL << 32) << 32 | random_below(&seed, 1ULL << 32)};
        uint64_t config[CONFIG_WORDS] = {0, UINT64_MAX}, value = random_below(&seed, pmu_field_largest(&field)),
                 back = 0;

        assert_true(pmu_field_set(&field, value, config));
        for (int bit = 63; bit >= 0; bit--)
            back = field.bits >> bit & 1 ? back << 1 | (config[1] >> bit & 1) : back;
        assert_int_equal(back, value);
        assert_int_equal(config[1] | field.bits, UINT64_MAX);
        assert_false(pmu_field_set(&field, pmu_field_largest(&field) + 1, config));
    }
}

TEST(a_metrics_events_share_a_group_that_fits_or_it_is_marked)
{
    for (uint64_t seed = 5, round = 0; round < 100; round++) {
        struct text formulas = {.arena = &arena};

        for (uint64_t metric = random_below(&seed, 6); metric < 6; metric++)
            for (uint64_t left = 1 + random_below(&seed, 9); left; left--)
                text_printf(&formulas, "r%x%s", 1 + (unsigned)random_below(&seed, 12), left > 1 ? " + " : ";");

        struct plan plan = plan_of("r1,{r2,r3}", formulas.bytes);
        each (metric, plan.metrics) {
            indexes inputs = program_inputs(&arena, metric->program);
            int group = plan.events.items[inputs.items[0]].group;
            uint64_t distinct = 0;

            each (input, inputs) {
                assert_true(metric->split || plan.events.items[*input].group == group);
                distinct |= 1U << plan.events.items[*input].encodings.items->config[0];
            }
            assert_int_equal(metric->split, __builtin_popcountll(distinct) > 6);
        }
        for (int group = 0; group < plan.groups; group++)
            assert_true(grouping_fits(machine(), &plan, group));
    }
}

TEST(modifiers_add_up_and_an_attr_gives_way_only_where_the_meaning_stays)
{
    struct plan plan = plan_of("named{cycles:u,instructions}:k,cycles:H", NULL);
    struct event *events = plan.events.items;
    union attr attr = attr_make(events, events->encodings.items, true),
               host = attr_make(events + 2, events[2].encodings.items, true);

    assert_string_equal(events[0].name, "cycles:uk");
    assert_string_equal(ranges_format(&arena, events[0].encodings.items[0].cpus), "0");
    assert_int_equal(attr.known.config, 8ULL << 32);
    while (attr_relax(&attr, events, 0, EINVAL) | attr_relax(&host, events + 2, 0, EINVAL))
        continue;
    assert_string_equal(attr_describe(&arena, &attr), "type=0 config=0x0");
    assert_string_equal(attr_describe(&arena, &host), "type=0 config=0x0 exclude_guest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_mean_what_they_mean_to_perf),
        cmocka_unit_test(formulas_have_limits),
        cmocka_unit_test(a_stored_program_computes_its_formula),
        cmocka_unit_test(a_field_takes_its_bits_from_the_lowest_up),
        cmocka_unit_test(a_metrics_events_share_a_group_that_fits_or_it_is_marked),
        cmocka_unit_test(modifiers_add_up_and_an_attr_gives_way_only_where_the_meaning_stays)};

    return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
