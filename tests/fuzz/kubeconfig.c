/* A kubeconfig. */
#include "node/kubeconfig.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    struct credentials credentials;
    struct error error;

    /* It names files to read; keep those inside the temporary directory. */
    if (memchr(bytes, '/', size))
        return 0;
    put_bytes("kubeconfig", bytes, size);
    credentials_load(&arena, kubeconfigs_find(&arena, arena_printf(&arena, "%s/kubeconfig", root)), &credentials,
                     &error);
    return 0;
}
