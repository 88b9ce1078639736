/* JSON, times, cgroups and identities. */
#include "base/clock.h"
#include "base/decimal.h"
#include "base/json_writer.h"
#include "cgroup/cgroup.h"
#include "engine/engines.h"

#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

TEST(json_errors_point_at_the_token)
{
    static const char *const cases[][2] = {{"{\"a\": 1\n \"b\": 2}", "2:2: "},
                                           {"{\"a\": [1, 2,\n  ]}", "2:3: JSON allows no comma"},
                                           {"{\"é\": tru}", "1:7: "},
                                           {"/* c */ {a: 1}", "1:10: "},
                                           {"{\"a\": 1", "1:8: the text ends"},
                                           {"{} x", "1:4: "},
                                           {"{“a”: 1}", "1:2: JSON's strings take straight"},
                                           {"/* open\n{}", "2:3: the text ends inside a comment"},
                                           {"{\"a\": 1, // c\n ?}", "2:2: "},
                                           {"\xff\xfe{", "1:1: not JSON, or not saved as UTF-8"}};
    SCOPED_ARENA(arena);
    const struct json *root;
    struct error error;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        assert_int_equal(json_parse(&arena, cases[i][0], strlen(cases[i][0]), &root, &error), -1);
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(numbers_are_written_and_read_as_the_c_library_does)
{
    static const double edges[] = {0,      -0.0,  0.5,  1,    9999.5, 9999.4999, 1000.5,
                                   1001.5, 99995, 1e14, 1e15, 1e300,  -3,        1e-5};
    uint64_t seed = 26;

    for (size_t round = 0; round < 200000; round++) {
        double number = round / 4 < LENGTH(edges) ? edges[round / 4]
                                                  : (double)random_below(&seed, UINT64_C(1) << (1 + round % 39)) /
                                                        pow(10, (double)random_below(&seed, 12) - 5);
        int digits = (int[]){4, 6, 15, 17}[round % 4];
        char expected[DECIMAL_SIZE];
        double parsed;

        snprintf(expected, sizeof expected, "%.*g", digits, number);
        assert_string_equal(decimal_of_double((char[DECIMAL_SIZE]){0}, number, digits), expected);
        assert_true(parse_double(expected, &parsed) && parsed == strtod(expected, NULL));
    }
    assert_false(parse_double("1.5x", &(double){0}) || parse_double(".", &(double){0}) ||
                 parse_double("1..", &(double){0}));
}

TEST(a_whole_number_is_read_in_any_notation)
{
    SCOPED_ARENA(arena);
    const char *text = "{\"whole\": [500000000, 5E+8, 5e8, 500000000.0, 0.5e9],"
                       "\"other\": [0.5, 5e-1, -5e8, 1e16, 1e999, 18446744073709551616]}";
    const struct json *root;
    struct error error;
    uint64_t number, sum = 0;

    assert_int_equal(json_parse(&arena, text, strlen(text), &root, &error), 0);
    json_each (item, json_get(root, "whole"))
        sum += json_u64(item, &number) ? number : 0;
    assert_int_equal(sum, 2500000000);
    json_each (item, json_get(root, "other"))
        assert_false(json_u64(item, &number));
}

TEST(a_text_of_comments_alone_is_empty)
{
    SCOPED_ARENA(arena);
    const char *text = "/* a */ // b";
    const struct json *root;
    struct error error;

    assert_int_equal(json_parse(&arena, text, strlen(text), &root, &error), 0);
    assert_null(root);
}

TEST(any_bytes_are_written_as_safe_json_and_counts_stay_exact)
{
    uint64_t seed = 1;

    for (int round = 0; round < 2000; round++) {
        SCOPED_ARENA(arena);
        struct text out = {.arena = &arena};
        struct json_writer writer = {.out = &out};
        uint64_t count = UINT64_MAX - random_below(&seed, 1000);
        char bytes[12] = "";
        const struct json *root;
        struct error error;

        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(1 + random_below(&seed, round % 2 ? 255 : 127));
        put_object(&writer, NULL);
        put_string(&writer, "text", bytes);
        put_u64(&writer, "count", count);
        end_object(&writer);
        assert_string_equal(printable(&arena, out.bytes), out.bytes);
        assert_int_equal(json_parse(&arena, out.bytes, out.length, &root, &error), 0);
        assert_int_equal(json_get_u64(root, "count"), count);
        if (round % 2 == 0)
            assert_string_equal(json_get_string(root, "text"), bytes);
    }
}

TEST(a_time_is_read_back_as_it_was_written)
{
    uint64_t seed = 2, parsed;

    for (int round = 0; round < 2000; round++) {
        SCOPED_ARENA(arena);
        time_t seconds = (time_t)random_below(&seed, 5000000000);
        char expected[40];

        strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S.000000Z", gmtime(&seconds));
        assert_string_equal(time_format(&arena, seconds * SECOND), expected);
        assert_true(time_parse(expected, &parsed) && parsed == seconds * SECOND);
    }
    assert_true(time_parse("1970-01-02T02:00:00+02:00", &parsed) && parsed == DAY);
    assert_false(time_parse("2026-02-30", &parsed));
}

static const char *locate(struct arena *arena, const char *table, const char *mounts, const char *membership)
{
    SCOPED_TREE(root, arena);
    struct cgroup cgroup;
    struct error error;

    put_file(root, table, mounts);
    put_file(root, "proc/7/cgroup", membership);
    put_file(root, "proc/self/cgroup", "0::/engine\n");
    return cgroup_of_container(arena, root, 7, &cgroup, &error) < 0 ? arena_strdup(arena, error.message)
                                                                    : cgroup.directory + strlen(root);
}

TEST(the_hierarchy_is_found_in_every_layout)
{
    SCOPED_ARENA(arena);
    const char *hybrid = "cgroup2 /u cgroup2 rw 0 0\ncgroup /cpu cgroup rw,cpu,name=perf_event 0 0\ncgroup /pe cgroup "
                         "rw,cpu,perf_event,pids 0 0\n";
    const char *subtrees =
        "1 1 0:1 /po /wrong rw - cgroup2 none rw\n2 1 0:1 /pod /right rw shared:1 master:2 - cgroup2 none rw\n";

    assert_string_equal(locate(&arena, "proc/mounts", hybrid, "3:cpu:/x\n0::/a:b\n"), "/u/a:b");
    assert_string_equal(locate(&arena, "proc/mounts", hybrid, "0::/x\n4:cpu,perf_event,pids:/a\n"), "/pe/a");
    assert_string_equal(
        locate(&arena, "proc/mounts",
               arena_printf(&arena, "overlay / overlay %099999d 0 0\nnone /my\\040c\\134g cgroup2 rw 0 0\n", 0),
               "0::/a\n"),
        "/my c\\g/a");
    assert_string_equal(locate(&arena, "proc/self/mountinfo", subtrees, "0::/pod/a\n"), "/right/a");
    assert_contains(locate(&arena, "proc/self/mountinfo", subtrees, "0::/other\n"), "no mount");
    assert_contains(locate(&arena, "proc/mounts", hybrid, "0::/\n"), "root cgroup");
    assert_contains(locate(&arena, "proc/mounts", hybrid, "0::/engine\n"), "shared with the hook");
    assert_contains(locate(&arena, "proc/mounts", hybrid, "0::/../a\n"), "namespace");
    assert_contains(locate(&arena, "proc/mounts", hybrid, "3:cpu:/a\n"), "no cgroup hierarchy");
}

static struct oci_state read_state(struct arena *arena, const char *json)
{
    const struct state_request request = {engine_annotation_keys(arena), SIZE_MAX, UINT64_MAX};
    SCOPED_FD input = memfd_create("state", 0);
    struct oci_state parsed;
    struct error error;

    assert_int_equal(pwrite(input, json, strlen(json), 0), strlen(json));
    if (oci_state_read(arena, input, request, &parsed, &error) < 0)
        fail_msg("%s", error.message);
    return parsed;
}

TEST(a_long_annotation_is_cut_between_its_escapes_and_costs_no_other)
{
    static const char *const pieces[] = {"a", "\\\"", "\\\\", "\\u0041", "\\ud83d\\ude80"};

    for (uint64_t seed = 3, round = 0; round < 30; round++) {
        SCOPED_ARENA(arena);
        struct text json = {.arena = &arena};

        text_add(&json, "{\"annotations\": {\"oci-perf/events\": \"");
        while (json.length < 500000)
            text_add(&json, pieces[random_below(&seed, LENGTH(pieces))]);
        text_add(&json,
                 "\", \"unwanted\": \"x\", \"oci-perf/profile\": \"p\"}, \"more\": [{\"id\": 1}], \"id\": \"last\"}");

        struct oci_state parsed = read_state(&arena, json.bytes);
        assert_string_equal(parsed.id, "last");
        assert_int_equal(parsed.annotations.count, 2);
        assert_string_equal(oci_annotation(&parsed, ANNOTATION_PROFILE), "p");
        assert_int_equal(strlen(oci_annotation(&parsed, ANNOTATION_EVENTS)), LONGEST_ANNOTATION + 1);
    }
}

static struct identity identify(struct arena *arena, const char *store, const char *annotations)
{
    const char *json = arena_printf(
        arena, "{\"id\": \"ab\", \"bundle\": \"%s\\/ab\\/userdata\", \"annotations\": {%s}}", store, annotations);
    struct oci_state parsed = read_state(arena, json);

    return engine_identify(arena, &parsed);
}

TEST(each_engine_names_its_container)
{
    SCOPED_ARENA(arena);
    SCOPED_TREE(store, &arena);
    const char *podman = "\"io.container.manager\": \"libpod\"";

    assert_string_equal(identify(&arena, store,
                                 "\"io.container.manager\": \"cri-o\", \"io.kubernetes.container.name\": \"true\", "
                                 "\"io.kubernetes.cri.container-name\": \"forged\"")
                            .container.name,
                        "true");
    assert_true(identify(&arena, store, "\"io.kubernetes.cri.container-type\": \"sandbox\"").is_pause);
    assert_string_equal(identify(&arena, store, "\"io.kubernetes.cri.runtime-handler\": \"kata-qemu\"").guest_runtime,
                        "Kata");
    assert_null(identify(&arena, store, podman).container.name);
    put_file(store, "containers.json", "[ {\"names\": [\"0123456789ab-infra\"], \"id\": \"ab\"} ]");
    assert_true(identify(&arena, store, podman).is_pause);
    assert_string_equal(
        identify(&arena, store, arena_printf(&arena, "%s, \"io.kubernetes.cri-o.SandboxID\": \"ab\"", podman))
            .container.pod.name,
        "0123456789ab");
    put_file(store, "volatile-containers.json",
             arena_printf(&arena,
                          "[{\"id\":\"ab\",\"names\":[\"web\"],\"metadata\":\"{\\\"image-name\\\":\\\"nginx\\\"}\"},{"
                          "\"id\":\"%099999d\"}]",
                          0));
    assert_string_equal(identify(&arena, store, podman).container.name, "web");
    assert_string_equal(identify(&arena, store, podman).container.image, "nginx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_errors_point_at_the_token),
        cmocka_unit_test(numbers_are_written_and_read_as_the_c_library_does),
        cmocka_unit_test(a_whole_number_is_read_in_any_notation),
        cmocka_unit_test(a_text_of_comments_alone_is_empty),
        cmocka_unit_test(any_bytes_are_written_as_safe_json_and_counts_stay_exact),
        cmocka_unit_test(a_time_is_read_back_as_it_was_written),
        cmocka_unit_test(the_hierarchy_is_found_in_every_layout),
        cmocka_unit_test(a_long_annotation_is_cut_between_its_escapes_and_costs_no_other),
        cmocka_unit_test(each_engine_names_its_container)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
