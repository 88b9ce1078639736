/* The names of functions, and the choice of a culprit from constructed stacks. */
#include "model/stacks.h"
#include "analysis/culprit.h"
#include "base/clock.h"
#include "symbols/perf_map.h"

#include "tests/unit/unit.h"

/* `frames` is as in "main;parse;lib:memcpy;kernel:ksys_write". `weight` is in milliseconds, or a count of events. */
static void add_stack(struct arena *arena, struct table *table, const char *thread, const char *frames, double weight)
{
    const strings names = split(arena, frames, ";");
    struct text stack = {.arena = arena};

    each (name, names) {
        const char *colon = strchr(*name, ':');
        enum frame_kind kind = !colon ? FRAME_OWN : starts_with(*name, "lib") ? FRAME_LIBRARY : FRAME_KERNEL;

        stack_append(&stack, &(struct frame){kind, colon ? colon + 1 : *name, kind == FRAME_OWN ? "app" : "libc.so.6"});
    }
    table_add_row(arena, table,
                  (struct table_row){{"app", thread, stack.bytes, table->type.unit[0] ? NULL : "instructions"},
                                     (uint64_t)(weight * 1e6)});
}

/* `stacks` has lines of frames, a space, and a weight. */
static struct table table_of(struct arena *arena, const struct table_type *type, const char *stacks)
{
    const strings lines = split(arena, stacks, "\n");
    struct table table = {*type, STATUS_SCALED};

    each (line, lines)
        add_stack(arena, &table, "app", arena_strndup(arena, *line, strcspn(*line, " ")),
                  strtod(strchr(*line, ' '), NULL));
    return table;
}

static struct side_stacks side_of(struct arena *arena, const char *stacks)
{
    struct side_stacks side = {.runs = 3, .cpu_ns = NAN};

    *PUSH(arena, &side.tables) = table_of(arena, &stacks_table, stacks);
    return side;
}

static struct culprit culprit_of(struct arena *arena, const char *a, const char *b)
{
    return culprit_of_cpu_time(arena, &(struct culprit_request){side_of(arena, a), side_of(arena, b), 0.01}, false);
}

TEST(the_culprit_is_what_grew_and_not_what_is_hottest)
{
    SCOPED_ARENA(arena);
    const struct culprit culprit =
        culprit_of(&arena, "main;hot 5000\nmain;load;parse;lib:memcpy 50\nmain;check;parse 100",
                   "main;hot 5020\nmain;load;parse;lib:memcpy 630\nmain;check;parse 100");

    assert_string_equal(culprit.phrase, "in parse, called from load, mostly in memcpy (libc.so.6)");
    assert_near(culprit.share, 580.0 / 600, 1e-6);
}

TEST(a_function_that_was_renamed_or_inlined_differently_is_not_blamed)
{
    SCOPED_ARENA(arena);
    const char *const sides[][2] = {{"main;old_name 3000\nmain;log 10", "main;new_name 3000\nmain;log 410"},
                                    {"main 3000\nmain;log 10", "main;not_inlined 3000\nmain;log 410"},
                                    {"main;inlined 3000\nmain;log 10", "main 3000\nmain;log 410"}};

    for (size_t i = 0; i < LENGTH(sides); i++)
        assert_string_equal(culprit_of(&arena, sides[i][0], sides[i][1]).phrase, "in log, called from main");
    assert_string_equal(culprit_of(&arena, "main;by_hash 100", "main;by_scan 900").phrase,
                        "in by_scan, called from main");
}

TEST(a_program_without_names_is_not_blamed_for_having_another_file_name)
{
    SCOPED_ARENA(arena);
    struct culprit_request request = {side_of(&arena, ""), side_of(&arena, ""), 0.01};

    add_stack(&arena, request.a.tables.items, "old-name", "lib:work", 3000);
    add_stack(&arena, request.a.tables.items, "packer", "lib:deflate", 100);
    add_stack(&arena, request.b.tables.items, "new-name", "lib:work", 3000);
    add_stack(&arena, request.b.tables.items, "packer", "lib:deflate", 700);
    assert_string_equal(culprit_of_cpu_time(&arena, &request, false).phrase,
                        "in the thread packer, mostly in deflate (libc.so.6)");
}

TEST(a_rise_that_is_spread_out_names_their_common_caller_or_nobody)
{
    SCOPED_ARENA(arena);
    struct text before = {.arena = &arena}, slower = before, validated = before;

    text_add(&validated, "main;work 1000\n");
    for (int i = 0; i < 10; i++) {
        text_printf(&before, "main;step%d 300\n", i);
        text_printf(&slower, "main;step%d 450\n", i);
        text_printf(&validated, "main;validate;rule%d 100\n", i);
    }

    const struct culprit nobody = culprit_of(&arena, before.bytes, slower.bytes);
    assert_null(nobody.phrase);
    assert_null(
        culprit_of(&arena, "main;a 500\nmain;b 500\nmain;c 500", "main;a 1020\nmain;b 1000\nmain;c 980").phrase);
    assert_contains(nobody.remark, "spread over the program's functions");
    assert_string_equal(culprit_of(&arena, "main;work 1000", validated.bytes).phrase,
                        "in validate and the functions that it calls");
}

/* The CPU time of `ms`, as the mean of three runs of random samples gives it. */
static double sampled(uint64_t *seed, double ms)
{
    size_t samples = 0;

    for (size_t draw = 0; draw < (size_t)(3 * ms * 1e6 / STACK_PERIOD_NS * 10); draw++)
        samples += random_below(seed, 10) == 0;
    return (double)samples * STACK_PERIOD_NS / 3e6;
}

/* The runs that were compared differed by chance, so the rounds with stacks were run. */
TEST(equal_sides_get_no_culprit_from_sampling_error)
{
    uint64_t seed = 1;

    for (int trial = 0; trial < 200; trial++) {
        SCOPED_ARENA(arena);
        struct culprit_request request = {.cpu_variation = 0.02};

        for (int i = 0; i < 2; i++) {
            struct side_stacks *side = i ? &request.b : &request.a;

            *side = side_of(&arena, arena_printf(&arena, "main;hot %f\nmain;warm %f\nmain;cold %f", sampled(&seed, 800),
                                                 sampled(&seed, 150), sampled(&seed, 50)));
            side->cpu_ns = i ? 1.06e9 : 1e9;
        }

        const struct culprit culprit = culprit_of_cpu_time(&arena, &request, false);
        assert_null(culprit.phrase);
        assert_non_null(culprit.remark);
    }
}

TEST(a_slower_cpu_names_the_function_whose_instructions_did_not_grow_with_its_time)
{
    SCOPED_ARENA(arena);
    struct culprit_request request = {side_of(&arena, "main;busier 500\nmain;stalled 500"),
                                      side_of(&arena, "main;busier 1500\nmain;stalled 1100"), 0.01};

    *PUSH(&arena, &request.a.tables) = table_of(&arena, &event_stacks_table, "main;busier 1000\nmain;stalled 1000");
    *PUSH(&arena, &request.b.tables) = table_of(&arena, &event_stacks_table, "main;busier 3000\nmain;stalled 1000");
    assert_string_equal(culprit_of_cpu_time(&arena, &request, true).phrase, "in stalled, called from main");
    assert_contains(culprit_of_cpu_time(&arena, &request, false).phrase, "in busier");
}

static struct side_stacks sleeping(struct arena *arena, const struct table_row *rows, size_t count)
{
    struct side_stacks side = {.runs = 2};
    struct table *table = PUSH(arena, &side.tables);

    *table = (struct table){sleeps_table, STATUS_SCALED};
    for (size_t i = 0; i < count; i++)
        table_add_row(arena, table, rows[i]);
    return side;
}

TEST(the_sleep_that_grew_is_named_even_if_its_peer_has_changed)
{
    SCOPED_ARENA(arena);
    const struct table_row a[] = {{{"timer", NULL, "pace"}, 5 * SECOND}, {{"network", "10.0.0.6:80", "fetch"}, SECOND}};
    const struct table_row b[] = {{{"timer", NULL, "pace"}, 5 * SECOND},
                                  {{"network", "10.0.0.7:80", "fetch"}, 3 * SECOND}};
    const struct culprit_request request = {sleeping(&arena, a, LENGTH(a)), sleeping(&arena, b, LENGTH(b))};
    const struct culprit culprit = culprit_of_idle_time(&arena, &request, 2.5e9);

    assert_string_equal(culprit.phrase, "waiting for the network, on 10.0.0.7:80, in fetch");
    assert_near(culprit.share, 0.8, 1e-9);
    assert_null(culprit_of_idle_time(&arena, &request, 20e9).phrase);
}

TEST(names_are_the_same_from_build_to_build)
{
    SCOPED_ARENA(arena);
    const char *const native[][2] = {
        {"parse.constprop.0.isra.0", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main.countStock", "main.countStock"},
        {"_ZN8geometry4GridIlE6medianEi.cold", "geometry::Grid::median"},
        {"_ZlsRSoRK5Point", "operator<<"},
        {"_ZN6primes5sieve12count_primes28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.77",
         "primes::sieve::count_primes"},
        {"_RNvNtCs1234_6primes5sieve12count_primes", "primes::sieve::count_primes"}};
    const char *const jit[][3] = {{"py::Cart.total:/app/cart.py", "Cart.total", "own"},
                                  {"py::loads:/usr/lib/python3.12/json/__init__.py", "loads", "library"},
                                  {"JS:*total /app/my cart.js:12:3", "total", "own"},
                                  {"LazyCompile:~ node:internal/main:1", "(anonymous)", "library"},
                                  {"long shop.Cart.total(int, java.lang.String)", "shop.Cart.total", "own"},
                                  {"void Shop$$Lambda$14/0x0000000800c03000.run()", "Shop$$Lambda.run", "library"},
                                  {"StubRoutines (2)", "StubRoutines (2)", "library"}};

    for (size_t i = 0; i < LENGTH(native); i++)
        assert_string_equal(symbol_of_native(&arena, native[i][0], NULL, 0).name, native[i][1]);
    assert_string_equal(symbol_of_go(&arena, "main.(*Set[go.shape.[]int]).Has", NULL, 0).name, "main.(*Set).Has");
    for (size_t i = 0; i < LENGTH(jit); i++) {
        const struct symbol symbol = symbol_of_jit(&arena, jit[i][0]);

        assert_string_equal(symbol.name, jit[i][1]);
        assert_string_equal(symbol.is_library ? "library" : "own", jit[i][2]);
    }
}

TEST(a_perf_map_names_only_what_it_is_sure_of)
{
    SCOPED_ARENA(arena);
    char text[] = "0x100 0x10 first\r\nno line\n200 10 old\n200 20 new\n300 10 again\n300 10 again\n400 10 cut sh";
    struct named_address items[] = {{0x10f}, {0x110}, {0x200}, {0x210}, {0x300}, {0x400}};
    const char *const names[] = {"first", NULL, NULL, "new", "again", NULL};
    FILE *map = fmemopen(text, strlen(text), "r");

    perf_map_name(&arena, map, (address_list){items, LENGTH(items)});
    fclose(map);
    for (size_t i = 0; i < LENGTH(items); i++)
        assert_true(same(items[i].symbols.count ? items[i].symbols.items->name : NULL, names[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_culprit_is_what_grew_and_not_what_is_hottest),
        cmocka_unit_test(a_function_that_was_renamed_or_inlined_differently_is_not_blamed),
        cmocka_unit_test(a_program_without_names_is_not_blamed_for_having_another_file_name),
        cmocka_unit_test(a_rise_that_is_spread_out_names_their_common_caller_or_nobody),
        cmocka_unit_test(equal_sides_get_no_culprit_from_sampling_error),
        cmocka_unit_test(a_slower_cpu_names_the_function_whose_instructions_did_not_grow_with_its_time),
        cmocka_unit_test(the_sleep_that_grew_is_named_even_if_its_peer_has_changed),
        cmocka_unit_test(names_are_the_same_from_build_to_build),
        cmocka_unit_test(a_perf_map_names_only_what_it_is_sure_of),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
