/* The reader of the engines' TOML. */
#include "engine/toml.h"
#include "base/json_writer.h"
#include "tests/unit/unit.h"

/* The document as JSON, or the error. */
static const char *parsed(struct arena *arena, const char *source, const struct json **root)
{
    struct text document = {.arena = arena}, json = {.arena = arena};
    struct error error;

    text_add(&document, source);
    if (toml_parse(arena, &document, root, &error) < 0)
        return arena_strdup(arena, error.message);
    put_tree(&(struct json_writer){.out = &json}, NULL, *root);
    return trim(json.bytes);
}

TEST(every_spelling_of_a_setting_gives_the_same_tree)
{
    static const char *const spellings[] = {
        "[a.b]\nc = [\"/x\", \"/y\"]\n",
        "\xef\xbb\xbf# c = 1\r\n[ a . 'b' ] # [d]\r\n\t\"c\"=[ # ]\r\n  '/x', # '/z'\r\n\r\n  \"\\u002fy\",\r\n]",
        "a.b.c = ['''/x''', \"\"\"\n/\\\n   y\"\"\"]", "a = {b = {c = ['/x', '/y']}}", "[a]\nb.c = ['/x', '/y']"};
    SCOPED_ARENA(arena);
    const struct json *root;

    for (size_t i = 0; i < LENGTH(spellings); i++)
        assert_string_equal(parsed(&arena, spellings[i], &root), "{\"a\":{\"b\":{\"c\":[\"/x\",\"/y\"]}}}");
}

TEST(strings_hide_what_looks_like_settings)
{
    SCOPED_ARENA(arena);
    const struct json *root;

    parsed(&arena, "a = '''\n[b]\nc = 1''''\nd = \"# \\\"\\U0001F600\\\\\"\n[[e]]\nf = true\n[[e]]\n[e.g]\n", &root);
    assert_string_equal(json_get_string(root, "a"), "[b]\nc = 1'");
    assert_string_equal(json_get_string(root, "d"), "# \"\xf0\x9f\x98\x80\\");
    assert_null(json_get(root, "b"));
    assert_true(json_get_bool(json_first(json_get(root, "e")), "f"));
    assert_non_null(json_get(json_first(json_get(root, "e"))->next, "g"));
}

TEST(a_table_has_a_line_only_if_a_second_header_would_repeat_it)
{
    SCOPED_ARENA(arena);
    const struct json *root;

    parsed(&arena, "[a.b]\nc = [\n1,\n]\nd.e = 2\n", &root);

    const struct json *a = json_get(root, "a"), *b = json_get(a, "b");
    assert_int_equal(toml_lines(a).first, 0);
    assert_int_equal(toml_lines(b).first, 1);
    assert_int_equal(toml_lines(json_get(b, "c")).last, 4);
    assert_int_equal(toml_lines(json_get(b, "d")).first, 5);
}

TEST(a_mistake_is_named_with_its_line)
{
    static const char *const mistakes[][2] = {
        {"a = 1\na = 2", "line 2: \"a\" is defined twice"},   {"[a]\n\n[a]", "line 3: \"a\" is defined twice"},
        {"a = \"b\nc = 1", "line 1: a string is not closed"}, {"a = ['b' 'c']", "line 1: expected \",\" or \"]\""},
        {"a = 1\n[a.b]", "line 2: \"a\" is not a table"},     {"a = 'b' c", "line 1: expected the end of the line"}};
    SCOPED_ARENA(arena);
    const struct json *root;

    for (size_t i = 0; i < LENGTH(mistakes); i++)
        assert_string_equal(parsed(&arena, mistakes[i][0], &root), mistakes[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_spelling_of_a_setting_gives_the_same_tree),
                                       cmocka_unit_test(strings_hide_what_looks_like_settings),
                                       cmocka_unit_test(a_table_has_a_line_only_if_a_second_header_would_repeat_it),
                                       cmocka_unit_test(a_mistake_is_named_with_its_line)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
