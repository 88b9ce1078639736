/* A container's state, and podman's store. */
#include "engine/engines.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct oci_state state;
    struct error error;

    put_bytes("containers.json", bytes, size);
    SCOPED_FD input = open(arena_printf(&arena, "%s/containers.json", root), O_RDONLY);
    oci_state_read(&arena, input, (struct state_request){engine_annotation_keys(&arena), 4000, UINT64_MAX}, &state,
                   &error);
    oci_annotation_warnings(&arena, &state, &(struct container){.name = "web", .pod.name = "shop"});
    state.bundle = arena_printf(&arena, "%s/id/userdata", root);
    if (state.id)
        engine_identify(&arena, &state);
    return 0;
}
