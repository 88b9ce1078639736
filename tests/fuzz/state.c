/* A container's state, and podman's store. */
#include "engine/engines.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct oci_state state;
    struct error error;

    oci_state_parse(&arena, bytes, size, &state, &error);
    put_bytes("containers.json", bytes, size);
    state.bundle = arena_printf(&arena, "%s/id/userdata", root);
    if (state.id)
        engine_identify(&arena, &state);
    return 0;
}
