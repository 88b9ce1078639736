/* What users type for a comparison: rules, sides, and the secrets among a container's arguments. */
#include "analysis/rule.h"
#include "base/child.h"
#include "engine/secrets.h"
#include "tests/unit/unit.h"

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
        assert_int_equal(command_split(&arena, sides[i][0], &words, NULL, &error), 0);
        assert_string_equal(join(&arena, run_arguments_parse(&arena, words).job, "|"), sides[i][1]);
    }
    assert_int_equal(command_split(&arena, "app 'x", &words, NULL, &error), -1);
}

TEST(only_an_operator_outside_quotes_is_one)
{
    SCOPED_ARENA(arena);
    indexes found = {0};
    strings words;

    assert_int_equal(command_split(&arena, "app 'a|b' \"c&&d\" \\< e<f | g;", &words, &found, &(struct error){0}), 0);
    assert_int_equal(found.count, 3);
    assert_memory_equal(found.items, ((size_t[]){4, 5, 6}), 3 * sizeof(size_t));
}

static const char *shown(struct secrets *secrets, const char *line)
{
    strings words;

    assert_int_equal(command_split(secrets->arena, line, &words, NULL, &(struct error){0}), 0);

    struct run_arguments arguments = run_arguments_parse(secrets->arena, words);
    arguments = secrets_hide_arguments(secrets, &arguments);
    return run_arguments_title(secrets->arena, &arguments, &(struct run_arguments){0}, 1);
}

TEST(a_secret_is_hidden_in_each_way_that_people_pass_one)
{
    static const char *const lines[] = {"-e TOKEN=s3cr3t app",
                                        "-eTOKEN=s3cr3t app",
                                        "-ie mode=s3cr3t app",
                                        "--env=A=s3cr3t app",
                                        "--env 'A=a s3cr3t' app",
                                        "--env-merge A=s3cr3t app",
                                        "--creds me:s3cr3t app",
                                        "--log-opt splunk-token=s3cr3t app",
                                        "--health-cmd 'curl -u me:s3cr3t localhost' app",
                                        "--entrypoint '[\"x\",\"--password=s3cr3t\"]' app",
                                        "--entrypoint '[\"x\", \"--password\", \"s3cr3t\"]' app",
                                        "--entrypoint '[\"x\",\"--password\",\"s3cr3t\"]' app",
                                        "--entrypoint '[\"mysql\",\"-ps3cr3t\"]' app",
                                        "app x --args=--password,s3cr3t",
                                        "app x --jwt s3cr3t",
                                        "app curl -fsSLu me:s3cr3t x",
                                        "app curl -ume:s3cr3t x",
                                        "app curl --proxy-user me:s3cr3t x",
                                        "app --password s3cr3t",
                                        "app x --password=s3cr3t",
                                        "app x -pass s3cr3t",
                                        "app x --api-key s3cr3t",
                                        "app x --apiKey=s3cr3t",
                                        "app x --client-secret 's3cr3t two'",
                                        "app java -Ddb.password=s3cr3t",
                                        "app env a=1 mode=s3cr3t x",
                                        "app DB=s3cr3t x",
                                        "app sh -c 'A=s3cr3t x'",
                                        "app sh -c 'x;A=s3cr3t y'",
                                        "app sh -ec 'export a=s3cr3t; x'",
                                        "app sh -c 'x --token \"a s3cr3t\" && y'",
                                        "app sh -c \"sh -c 'x --password s3cr3t'\"",
                                        "app sh -c \"echo it's --token s3cr3t\"",
                                        "app su me 'x --password s3cr3t'",
                                        "app psql postgres://me:s3cr3t@db/x",
                                        "app x redis://:s3cr3t@db",
                                        "app git clone https://s3cr3t@example.org/x",
                                        "app x 'me:s3cr3t@tcp(db)/x'",
                                        "app x 'postgres://me:s3cr3t/+x@db'",
                                        "app curl 'https://example.org/?a=1&access_token=s3cr3t'",
                                        "app curl -H 'Authorization: Bearer s3cr3t'",
                                        "app curl -H 'X-Api-Key: s3cr3t'",
                                        "app curl -d '{\"password\": \"s3cr3t\"}'",
                                        "app curl -u me:s3cr3t x",
                                        "app curl --user=me:s3cr3t x",
                                        "app mysql -ps3cr3t",
                                        "app sshpass -p s3cr3t ssh",
                                        "app redis-cli -a s3cr3t",
                                        "--entrypoint mysql app -ps3cr3t",
                                        "app x 'host=db password=s3cr3t'",
                                        "app x ghp_s3cr3tAbCdEfGhIjKlMnOpQrSt",
                                        "-e A=s3cr3t app x s3cr3t"};

    for (size_t i = 0; i < LENGTH(lines); i++) {
        SCOPED_ARENA(arena);
        const char *title = shown(&(struct secrets){.arena = &arena}, lines[i]);

        if (strstr(title, "s3cr3t") || !strstr(title, "[hidden]"))
            fail_msg("%s is shown as %s", lines[i], title);
    }
}

TEST(ordinary_arguments_and_short_numbers_stay)
{
    static const char *const lines[] = {
        "--cpus 0.5 -e THREADS=8 -e EMPTY= -e INHERITED -p 80:80 -u 1:1 -v /a:/b app:1 ./bench --size large mode=fast",
        "app@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef mkdir -p /x",
        "app sh -c 'sort  --key-size 2048 <in | wc'", "app x --max-tokens 512 N=1000 https://example.org:8080/a?b=c",
        "app /nix/store/0123456789abcdefghijklmnopqrstuv-x/bin/x BenchmarkParseLargeDocuments 300000000000000000000"};

    for (size_t i = 0; i < LENGTH(lines); i++) {
        SCOPED_ARENA(arena);

        assert_string_equal(shown(&(struct secrets){.arena = &arena}, lines[i]), lines[i]);
    }
}

TEST(output_has_no_inherited_value_and_no_password_of_a_url)
{
    SCOPED_ARENA(arena);
    struct secrets secrets = {.arena = &arena};

    setenv("UNIT_ONE", "first", 1);
    setenv("UNIT_TWO", "second", 1);
    shown(&secrets, "-e UNIT_O* -e UNIT_T -e DB=postgres://me:third@db/x app x amqp://me:fourth@queue");
    assert_string_equal(secrets_hide_output(&secrets, "first second third fourth"),
                        "[hidden] second [hidden] [hidden]");
}

TEST(sides_are_told_apart_by_the_numbers_of_their_secrets)
{
    SCOPED_ARENA(arena);
    struct secrets secrets = {&arena, .are_numbered = true};

    assert_string_equal(shown(&secrets, "-e TOKEN=first app --pin 1234"), "-e TOKEN=[hidden-1] app --pin [hidden-2]");
    assert_string_equal(shown(&secrets, "-e TOKEN=other app --pin 1234"), "-e TOKEN=[hidden-3] app --pin [hidden-2]");
    assert_string_equal(secrets_hide_output(&secrets, "first: not other"), "[hidden]: not [hidden]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_takes_the_units_that_people_write),
        cmocka_unit_test(a_side_is_split_as_a_shell_does_and_its_image_is_found),
        cmocka_unit_test(only_an_operator_outside_quotes_is_one),
        cmocka_unit_test(a_secret_is_hidden_in_each_way_that_people_pass_one),
        cmocka_unit_test(ordinary_arguments_and_short_numbers_stay),
        cmocka_unit_test(output_has_no_inherited_value_and_no_password_of_a_url),
        cmocka_unit_test(sides_are_told_apart_by_the_numbers_of_their_secrets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
