/* The configuration. */
#include "config/config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct config config = {0};
    const struct json *tree;
    struct error error;

    json_parse(&arena, bytes, size, &tree, &error);
    config_apply(&arena, tree, &config, &error);
    config_profiles(&arena, &config);
    return 0;
}
