/* Numbers and tables: from a source into every format, and the arithmetic of tables and timelines. */
#include "analysis/gate.h"
#include "analysis/interval.h"
#include "analysis/sum.h"
#include "base/clock.h"
#include "render/formats.h"
#include "run/meter.h"
#include "store/codec.h"

#include "tests/unit/unit.h"

static enum attach_result attach_nothing(struct source *source, const struct source_target *target, struct error *error)
{
    (void)target, (void)error;
    source->counts->open_results = NEW(source->arena, struct open_result, 1);
    return ATTACH_OK;
}

/* A run with the source of tests/extra-source.c, as it is read back from its JSON. */
static struct report stored_run(struct arena *arena, const char *name)
{
    static const struct source_type no_events = {"none", .attach = attach_nothing, .needs_keeper = true};
    CLEANUP(source_cache_close) struct source_cache cache = SOURCE_CACHE_EMPTY;
    struct report report = {.container = {name, name}, .run_id = name, .exit.how = EXIT_BY_CODE}, stored;
    const struct source_target target = {&(struct config){0}, &(struct plan){0}, .container = &report.container,
                                         .pidfd = -1};
    struct meter meter = meter_new(arena, &cache, &no_events);
    struct text json = {.arena = arena};
    const struct json *root;
    struct error error;

    assert_int_equal(meter_attach(&meter, &target, EXTRAS_WITH_BACKEND, &report, &error), ATTACH_OK);
    for (uint64_t seconds = 1; seconds <= 3; seconds++) {
        assert_int_equal(meter_read(&meter), READ_OK);
        meter_update(&meter, &report, 0, seconds * SECOND);
    }
    meter_detach(&meter);
    report_put(&(struct json_writer){.out = &json}, &report);
    assert_int_equal(json_parse(arena, json.bytes, json.length, &root, &error), 0);
    assert_int_equal(report_from_json(arena, root, &stored, &error), 0);
    return stored;
}

/* With a single space for each run of spaces, and for the line break before one. */
static const char *squeezed(struct text *text)
{
    return join(text->arena, split(text->arena, text_string(text), " "), " ");
}

static const char *written(struct arena *arena, const char *format, struct report report)
{
    struct text text = {.arena = arena};

    format_find(format)->write(&text, (report_list){&report, 1}, &(struct format_options){0});
    return squeezed(&text);
}

TEST(a_new_number_and_table_are_in_every_format_of_a_run)
{
    static const char *const wanted[][3] = {
        {"json", "{\"name\": \"name_length\", \"status\": \"counted\", \"value\": 7,",
         "{\"letter\": \"a\", \"times\": 3}"},
        {"csv", ",resource,name_length,7,,counted,", ",letter,a,3,,counted,"},
        {"table", " 7 name_length", "Letters in the name (7 in all): 3 43% a 2 29% n 1 14% < 1 14% (all others)"},
        {"html", "<td>name_length</td><td class=\"n\">7 ", "<td>&#60;</td><td class=\"n\">1</td>"},
        {"markdown", "| name_length | 7 |", "| a | 3 |"},
        {"prometheus", "resource=\"name_length\"} 7\n", "table=\"letters\",row=\"(all others)\"} 1\n"},
    };
    SCOPED_ARENA(arena);
    const struct report run = stored_run(&arena, "<banana");

    for (size_t i = 0; i < LENGTH(wanted); i++) {
        const char *text = written(&arena, wanted[i][0], run);
        assert_contains(text, wanted[i][1]);
        assert_contains(text, wanted[i][2]);
    }
}

static struct report sum_of(struct arena *arena, struct report a, struct report b)
{
    struct sum *sum = sum_new(arena);

    sum_add(sum, &a);
    sum_add(sum, &b);
    return sum_result(sum, 0);
}

TEST(a_new_number_and_table_are_summed_and_say_when_they_may_be_too_low)
{
    SCOPED_ARENA(arena);
    const char *whole = written(&arena, "csv", sum_of(&arena, stored_run(&arena, "anna"), stored_run(&arena, "nan")));
    const char *cut = written(&arena, "csv", sum_of(&arena, stored_run(&arena, "aabbccd"), stored_run(&arena, "ddd")));
    const char *lacking =
        written(&arena, "csv", sum_of(&arena, (struct report){.run_id = ""}, stored_run(&arena, "nan")));

    assert_contains(whole, ",name_length,7,,counted,");
    assert_contains(whole, ",letter,n,4,,counted,");
    assert_contains(whole, ",letter,a,3,,counted,");
    /* The first run's "d" is in its rest row. */
    assert_contains(cut, ",letter,d,3,,incomplete,");
    assert_contains(lacking, ",name_length,3,,incomplete,");
    assert_contains(lacking, ",letter,n,2,,incomplete,");
}

TEST(a_new_number_and_table_are_compared_and_a_rule_can_name_the_number)
{
    static const char *const wanted[][3] = {
        {"table", "name_length 4 6 +50.0%", "Letters in the name A B change a 2 3 +50.0% n 2 2"},
        {"markdown", "| name_length | 4 | 6 | +50.0% |", "| b | 0 | 1 | from 0 |"},
        {"html", ">name_length</td><td class=\"n\">4</td><td class=\"n\">6<",
         ">n</td><td class=\"n\">2</td><td class=\"n\">2<"},
        {"json", "{\"name\": \"name_length\", \"a\": 4, \"b\": 6,",
         "{\"name\": \"letters\", \"title\": \"Letters in the name\", \"rows\": [{\"name\": \"a\","},
    };
    SCOPED_ARENA(arena);
    struct report runs[] = {stored_run(&arena, "anna"), stored_run(&arena, "banana")};
    struct comparison_request request = {0};
    side_list sides = {0};

    assert_int_equal(rule_parse(&arena, "name_length>25%", PUSH(&arena, &request.rules), &(struct error){0}), 0);
    sides_add(&arena, &sides, (report_list){&runs[0], 1});
    sides_add(&arena, &sides, (report_list){&runs[1], 1});

    struct comparison comparison = comparison_make(&arena, sides, request);
    gate_judge(&comparison);
    assert_int_equal(gate_verdict(&comparison), GATE_FAILED);
    for (size_t i = 0; i < LENGTH(wanted); i++) {
        struct text text = {.arena = &arena};
        format_comparison(format_find(wanted[i][0]), &text, &comparison, &(struct format_options){0});
        assert_contains(squeezed(&text), wanted[i][1]);
        assert_contains(squeezed(&text), wanted[i][2]);
    }
}

TEST(a_row_that_one_side_has_only_in_its_rest_is_an_upper_bound_with_no_change)
{
    SCOPED_ARENA(arena);
    struct report runs[] = {stored_run(&arena, "aaabbbccd"), stored_run(&arena, "aaabbbcdd")};
    struct text text = {.arena = &arena};
    side_list sides = {0};

    sides_add(&arena, &sides, (report_list){&runs[0], 1});
    sides_add(&arena, &sides, (report_list){&runs[1], 1});

    const struct comparison comparison = comparison_make(&arena, sides, (struct comparison_request){0});
    format_comparison(format_find("table"), &text, &comparison, &(struct format_options){0});
    assert_contains(squeezed(&text), " a 3 3 +0.00% b 3 3 +0.00% c 2 ≤1 d ≤1 2 (all others) ≤1 ≤1 ");
    assert_contains(squeezed(&text), "≤ letters: an upper bound");
}

enum { KEYS = 26 };

/* Adds random values for some of the first `keys` letters to `truth`. */
static void add_random(uint64_t *seed, size_t keys, uint64_t truth[KEYS])
{
    for (size_t key = 0; key < keys; key++)
        truth[key] += random_below(seed, 3) ? random_below(seed, 1000) : 0;
}

/* As a stored report has it: cut to its four largest rows. */
static table_list stored_table(struct arena *arena, const uint64_t truth[KEYS])
{
    struct table table = {.type = {"letters", .most_rows = 4}};

    for (size_t key = 0; key < KEYS; key++)
        table_add_row(arena, &table, (struct table_row){{(char[]){(char)('a' + key), '\0'}}, truth[key]});
    table = table_ranked(arena, &table);
    assert_true(table.rows.count <= 5);
    return (table_list){arena_copy(arena, &table, 1, sizeof table), 1};
}

/* The total is always right. A named row is never too high, and too low only if the status says so. */
static bool check_against(const struct table *table, const uint64_t truth[KEYS])
{
    uint64_t total = 0;
    bool is_exact = true;

    for (size_t key = 0; key < KEYS; key++)
        total += truth[key];
    each (row, table->rows) {
        uint64_t true_value = *row->cells[0] == '(' ? row->value : truth[*row->cells[0] - 'a'];
        assert_true(row->value <= true_value);
        is_exact &= row->value == true_value;
    }
    assert_true(is_exact || table->status == STATUS_INCOMPLETE);
    assert_int_equal(table_total(table), total);
    return is_exact;
}

TEST(sums_and_differences_of_cut_tables_are_exact_or_marked)
{
    size_t exact = 0, inexact = 0;

    for (uint64_t seed = 22, round = 0; round < 500; round++) {
        SCOPED_ARENA(arena);
        struct interner interner = {.arena = &arena};
        size_t keys = 1 + random_below(&seed, 9);
        uint64_t first[KEYS] = {0}, second[KEYS] = {0}, both[KEYS];
        table_list sum = {0};

        add_random(&seed, keys, first);
        add_random(&seed, keys, second);
        for (size_t key = 0; key < KEYS; key++)
            both[key] = first[key] + second[key];
        tables_add(&interner, &sum, stored_table(&arena, first), true);
        tables_add(&interner, &sum, stored_table(&arena, second), false);

        const table_list gain = tables_subtract(&arena, stored_table(&arena, both), stored_table(&arena, first));
        table_list again = {0};
        tables_add(&interner, &again, stored_table(&arena, first), true);
        tables_add(&interner, &again, gain, false);
        check_against(again.items, both);
        ++*(check_against(sum.items, both) ? &exact : &inexact);
        ++*(check_against(gain.items, second) ? &exact : &inexact);
        if (keys <= 4)
            assert_true(sum.items->status == STATUS_COUNTED && gain.items->status == STATUS_COUNTED);
    }
    assert_true(exact > 100 && inexact > 100);
}

TEST(a_sum_of_many_different_rows_stays_small_and_keeps_its_total)
{
    SCOPED_ARENA(arena);
    struct interner interner = {.arena = &arena};
    table_list sum = {0};

    for (int run = 0; run < 5000; run++) {
        struct table table = {.type = {"names", .most_rows = 4}};
        table_add_row(&arena, &table, (struct table_row){{arena_printf(&arena, "%d", run)}, 1});
        table_add_row(&arena, &table, (struct table_row){{"common"}, 2});
        tables_add(&interner, &sum, (table_list){&table, 1}, run == 0);
    }

    const struct table ranked = table_ranked(&arena, sum.items);
    assert_true(sum.items->rows.count < 100);
    assert_int_equal(table_total(&ranked), 15000);
    assert_string_equal(ranked.rows.items[0].cells[0], "common");
    assert_int_equal(ranked.rows.items[0].value, 10000);
}

TEST(the_timeline_of_a_window_keeps_its_sum_and_a_steady_rate)
{
    for (uint64_t seed = 5, round = 0; round < 200; round++) {
        uint64_t duration_ns = (2 + random_below(&seed, 100000)) * MILLISECOND;
        uint64_t from_ns = random_below(&seed, duration_ns / MILLISECOND) * MILLISECOND,
                 length_ns = duration_ns - from_ns;
        double points[TIMELINE_POINTS] = {0}, window[TIMELINE_POINTS] = {0};

        /* One for each nanosecond. */
        timeline_add(points, 0, 0, duration_ns, (double)duration_ns);
        timeline_window(points, duration_ns, from_ns, (double)length_ns, window);
        for (size_t i = 0; i < TIMELINE_POINTS; i++)
            assert_near(window[i], timeline_seconds(timeline_step(length_ns), length_ns, i) * SECOND, 1);
    }
}

TEST(runs_nest_in_a_sum_that_is_known_by_its_name_alone)
{
    CLEANUP(nesting_free) struct nesting nesting = {0};
    const struct report outer = {.cgroup = "/outer", .started = SECOND, .ended = 9 * SECOND};
    const struct report inner = {.cgroup = "/outer/inner", .started = 2 * SECOND, .ended = 3 * SECOND};
    const char name[] = "shop/cart", copy[] = "shop/cart";

    nesting_add(&nesting, name, &outer);
    assert_int_equal(nesting_find(&nesting, copy, &inner), ENCLOSED);
    assert_int_equal(nesting_find(&nesting, "shop/web", &inner), NOT_ENCLOSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_number_and_table_are_in_every_format_of_a_run),
        cmocka_unit_test(a_new_number_and_table_are_summed_and_say_when_they_may_be_too_low),
        cmocka_unit_test(a_new_number_and_table_are_compared_and_a_rule_can_name_the_number),
        cmocka_unit_test(a_row_that_one_side_has_only_in_its_rest_is_an_upper_bound_with_no_change),
        cmocka_unit_test(sums_and_differences_of_cut_tables_are_exact_or_marked),
        cmocka_unit_test(a_sum_of_many_different_rows_stays_small_and_keeps_its_total),
        cmocka_unit_test(runs_nest_in_a_sum_that_is_known_by_its_name_alone),
        cmocka_unit_test(the_timeline_of_a_window_keeps_its_sum_and_a_steady_rate),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
