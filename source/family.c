#include "source/family.h"

#include "base/clock.h"
#include "base/file.h"
#include "plan/attr.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

/* A process leaves some 700 bytes. Buffers count as locked memory, of which a user has 516 KiB a CPU for perf. */
enum { BUFFER_BYTES = 64 << 10, WAKE_AT_BYTES = 4 << 10 };

/* Laid out as that of a mapping. The others begin alike. */
struct record {
    struct perf_event_header header;
    uint32_t pid, other_pid; /* of a fork, the second is the parent's */
    uint64_t address, length, offset;
    char name[8]; /* or longer */
};

static int open_recorder(pid_t pid, int cpu)
{
    union attr attr = attr_dummy();

    attr.known.inherit = attr.known.task = attr.known.comm = attr.known.comm_exec = attr.known.mmap = 1;
    attr.known.watermark = 1;
    attr.known.wakeup_watermark = WAKE_AT_BYTES;
    /* The kernel maps no buffer for an inherited event unless it is bound to a CPU. */
    return attr_open(&attr, pid, cpu, -1, 0);
}

static struct perf_event_mmap_page *map_buffer(int fd)
{
    size_t page = (size_t)getpagesize();

    for (size_t bytes = MAX((size_t)BUFFER_BYTES, page); bytes >= page; bytes /= 2) {
        void *buffer = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (buffer != MAP_FAILED)
            return buffer;
    }
    return NULL;
}

int family_follow(struct arena *arena, pid_t pid, ranges cpus, struct family *family, struct error *error)
{
    *family = (struct family){0};
    each (cpu, cpus) {
        SCOPED_FD fd = open_recorder(pid, *cpu);
        struct perf_event_mmap_page *buffer = fd < 0 ? NULL : map_buffer(fd);

        if (!buffer) {
            error_set_errno(error, "the container's processes cannot be followed (see kernel.perf_event_mlock_kb)");
            family_close(family);
            return -1;
        }
        *PUSH(arena, &family->fds) = fd_take(&fd);
        *PUSH(arena, &family->buffers) = buffer;
    }
    return 0;
}

/* A record may wrap around the buffer's end. What is copied from beyond the record is never looked at. */
static struct record peek(const struct perf_event_mmap_page *buffer, uint64_t at)
{
    const char *data = (const char *)buffer + buffer->data_offset;
    size_t start = at % buffer->data_size;
    struct record record;
    size_t before_end = MIN(sizeof record, buffer->data_size - start);

    memcpy(&record, data + start, before_end);
    memcpy((char *)&record + before_end, data, sizeof record - before_end);
    return record;
}

static void take_record(struct family *family, const struct record *record)
{
    uint32_t type = record->header.type;

    if (type == PERF_RECORD_FORK && record->pid == record->other_pid)
        family->threads++;
    if (type == PERF_RECORD_FORK && record->pid != record->other_pid)
        family->processes++;
    if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        family->execs++;
    if (type == PERF_RECORD_MMAP && strncmp(record->name, "[vdso]", sizeof record->name) == 0)
        family->vdsos++;
    if (type == PERF_RECORD_LOST)
        family->has_lost_records = true;
}

static void drain_buffer(struct family *family, struct perf_event_mmap_page *buffer)
{
    uint64_t head = __atomic_load_n(&buffer->data_head, __ATOMIC_ACQUIRE), at = buffer->data_tail;

    /* The kernel tells of a loss only with the next record that fits, and there may be none. */
    if (buffer->data_size - (head - at) < sizeof(struct record) + 256)
        family->has_lost_records = true;
    while (at < head) {
        struct record record = peek(buffer, at);

        take_record(family, &record);
        at += MAX(record.header.size, sizeof record.header);
    }
    __atomic_store_n(&buffer->data_tail, head, __ATOMIC_RELEASE);
}

void family_drain(struct family *family)
{
    each (buffer, family->buffers)
        drain_buffer(family, *buffer);
}

bool family_has_escapee(struct family *family)
{
    family_drain(family);

    uint64_t execs = family->execs;
    for (int look = 0; look < 5 && family->vdsos < execs; look++) {
        sleep_ns(MILLISECOND);
        family_drain(family);
    }
    return family->vdsos < execs;
}

bool family_has_gone(const struct family *family)
{
    struct pollfd first = {.fd = family->fds.count ? family->fds.items[0] : -1};

    return first.fd < 0 || (poll(&first, 1, 0) > 0 && first.revents & POLLHUP);
}

void family_close(struct family *family)
{
    each (buffer, family->buffers)
        munmap(*buffer, (*buffer)->data_offset + (*buffer)->data_size);
    each (fd, family->fds)
        fd_close(fd);
    family->buffers.count = family->fds.count = 0;
}
