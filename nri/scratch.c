#include "nri/scratch.h"

#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, KEPT_BYTES = 64 << 10 };

int scratch_open(struct scratch *scratch, size_t size, struct error *error)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (bytes == MAP_FAILED)
        return fail_errno(error, "no memory for NRI's messages");
    madvise(bytes, size, MADV_DONTDUMP);
    *scratch = (struct scratch){bytes, .size = size};
    return 0;
}

void scratch_close(struct scratch *scratch)
{
    if (scratch->bytes)
        munmap(scratch->bytes, scratch->size);
    *scratch = (struct scratch){0};
}

void *scratch_take(struct scratch *scratch, size_t size)
{
    size_t start = (scratch->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    if (start > scratch->size || size > scratch->size - start)
        return NULL;
    scratch->used = start + size;
    return scratch->bytes + start;
}

void scratch_wipe(struct scratch *scratch)
{
    explicit_bzero(scratch->bytes, MIN(scratch->used, KEPT_BYTES));
    if (scratch->used > KEPT_BYTES)
        madvise(scratch->bytes + KEPT_BYTES, scratch->used - KEPT_BYTES, MADV_DONTNEED);
    scratch->used = 0;
}
