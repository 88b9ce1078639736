/* What "compare" is given: a side, and a rule. */
#include "base/child.h"
#include "compare/rule.h"
#include "engine/run_arguments.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    const char *text = arena_strndup(&arena, bytes, size);
    struct error error;
    struct rule rule;
    strings words;

    if (command_split(&arena, text, &words, &error) == 0) {
        const struct run_arguments arguments = run_arguments_parse(&arena, words);

        run_arguments_title(&arena, &arguments, &(struct run_arguments){0}, 1);
    }
    if (rule_parse(&arena, text, &rule, &error) == 0) {
        rule_take_unit(&rule, "bytes", &error);
        rule_find_number(&arena, &rule, words);
    }
    return 0;
}
