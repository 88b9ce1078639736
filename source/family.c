#include "source/family.h"

#include "base/clock.h"
#include "base/file.h"
#include "source/records.h"

#include <errno.h>
#include <poll.h>

/* A process leaves some 700 bytes. Buffers count as locked memory, of which a user has 516 KiB a CPU for perf. */
enum { BUFFER_BYTES = 64 << 10, WAKE_AT_BYTES = 4 << 10 };

static int open_recorder(pid_t pid, int cpu)
{
    union attr attr = records_attr(WAKE_AT_BYTES);

    attr.known.inherit = 1;
    /* The kernel maps no buffer for an inherited event unless it is bound to a CPU. */
    return attr_open(&attr, pid, cpu, -1, 0);
}

int family_follow(struct arena *arena, pid_t pid, ranges cpus, struct family *family, struct error *error)
{
    *family = (struct family){0};
    each (cpu, cpus) {
        SCOPED_FD fd = open_recorder(pid, *cpu);
        struct perf_event_mmap_page *buffer = fd < 0 ? NULL : records_map(fd, BUFFER_BYTES);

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

static void take_record(void *context, const struct record *record)
{
    struct family *family = context;
    uint32_t type = record->header.type;

    if (type == PERF_RECORD_FORK && record->pid == record->other_pid)
        family->threads++;
    if (type == PERF_RECORD_FORK && record->pid != record->other_pid)
        family->processes++;
    if (record_is_exec(record))
        family->execs++;
    if (type == PERF_RECORD_MMAP && strncmp(record->name, "[vdso]", sizeof record->name) == 0)
        family->vdsos++;
}

void family_drain(struct family *family)
{
    each (buffer, family->buffers)
        if (!records_drain(*buffer, take_record, family))
            family->has_lost_records = true;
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
        records_unmap(*buffer);
    each (fd, family->fds)
        fd_close(fd);
    family->buffers.count = family->fds.count = 0;
}
