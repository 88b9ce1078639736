#include "nri/secret_buffer.h"

#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, KEPT_BYTES = 64 << 10 };

int secret_buffer_open(struct secret_buffer *buffer, size_t size, struct error *error)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (bytes == MAP_FAILED)
        return fail_errno(error, "no memory for NRI's messages");
    madvise(bytes, size, MADV_DONTDUMP);
    *buffer = (struct secret_buffer){bytes, .size = size};
    return 0;
}

void secret_buffer_close(struct secret_buffer *buffer)
{
    if (buffer->bytes)
        munmap(buffer->bytes, buffer->size);
    *buffer = (struct secret_buffer){0};
}

void *secret_buffer_take(struct secret_buffer *buffer, size_t size)
{
    size_t start = (buffer->used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;

    if (start > buffer->size || size > buffer->size - start)
        return NULL;
    buffer->used = start + size;
    return buffer->bytes + start;
}

void secret_buffer_wipe(struct secret_buffer *buffer)
{
    explicit_bzero(buffer->bytes, MIN(buffer->used, KEPT_BYTES));
    if (buffer->used > KEPT_BYTES)
        madvise(buffer->bytes + KEPT_BYTES, buffer->used - KEPT_BYTES, MADV_DONTNEED);
    buffer->used = 0;
}
