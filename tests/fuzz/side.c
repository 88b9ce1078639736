/* What "compare" is given: a side, and a rule. */
#include "analysis/rule.h"
#include "base/child.h"
#include "engine/secrets.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    const char *text = arena_strndup(&arena, bytes, size);
    struct error error;
    struct rule rule;
    strings words;

    if (command_split(&arena, text, &words, &(indexes){0}, &error) == 0) {
        struct run_arguments arguments = run_arguments_parse(&arena, words);
        struct secrets secrets = {&arena, .are_numbered = true};

        /* The fuzzer must not choose a file to read. */
        if (!run_option_value(&arguments, "--env-file"))
            arguments = secrets_hide_arguments(&secrets, &arguments);
        run_arguments_title(&arena, &arguments, &(struct run_arguments){0}, 1);
        run_options_with_effect(&arena, &arguments);
        secrets_hide_output(&secrets, text);
    }
    if (rule_parse(&arena, text, &rule, &error) == 0) {
        rule_take_unit(&rule, "bytes", &error);
        rule_find_number(&arena, &rule, words);
    }
    return 0;
}
