#include "counters/records.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

union attr records_attr(uint32_t wake_at_bytes)
{
    union attr attr = attr_dummy();

    attr.known.task = attr.known.comm = attr.known.comm_exec = attr.known.mmap = 1;
    attr.known.watermark = 1;
    attr.known.wakeup_watermark = wake_at_bytes;
    return attr;
}

struct perf_event_mmap_page *records_map(int fd, size_t bytes)
{
    size_t page = (size_t)getpagesize();

    for (bytes = MAX(bytes, page); bytes >= page; bytes /= 2) {
        void *buffer = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (buffer != MAP_FAILED)
            return buffer;
    }
    return NULL;
}

void records_unmap(struct perf_event_mmap_page *buffer)
{
    munmap(buffer, buffer->data_offset + buffer->data_size);
}

/* A record may wrap around the buffer's end. */
static void copy_out(const struct perf_event_mmap_page *buffer, uint64_t at, void *copy, size_t size)
{
    const char *data = (const char *)buffer + buffer->data_offset;
    size_t start = at % buffer->data_size;
    size_t before_end = MIN(size, buffer->data_size - start);

    memcpy(copy, data + start, before_end);
    memcpy((char *)copy + before_end, data, size - before_end);
}

bool records_drain(struct perf_event_mmap_page *buffer, record_visitor *visit, void *context)
{
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE), at = buffer->data_tail;
    /* The kernel reports a loss only with the next record that fits, so a nearly full buffer counts as a loss. */
    bool has_all = buffer->data_size - (head - at) >= sizeof(struct record) + 256;

    while (at < head) {
        struct record record; /* for a short record, the surplus bytes are never used */

        copy_out(buffer, at, &record, offsetof(struct record, last_word));
        at += MAX(record.header.size, sizeof record.header);
        copy_out(buffer, at - sizeof record.last_word, &record.last_word, sizeof record.last_word);
        has_all &= record.header.type != PERF_RECORD_LOST;
        visit(context, &record);
    }
    __atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
    return has_all;
}
