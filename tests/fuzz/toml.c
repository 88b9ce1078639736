/* An engine's configuration. */
#include "engine/toml.h"
#include "engine/hooks_dir.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct text document = {.arena = &arena};
    const struct json *tree;
    struct error error;
    strings dirs = {0};

    text_append(&document, bytes, size);
    toml_parse(&arena, &document, &tree, &error);
    hooks_dir_apply(&arena, tree, "engine", &dirs);
    toml_array(&arena, dirs);
    return 0;
}
