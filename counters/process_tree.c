#include "counters/process_tree.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "counters/records.h"

#include <errno.h>
#include <poll.h>

/* A process causes some 700 bytes of records. Buffers are locked memory, of which perf allows a user 516 KiB a CPU. */
enum { BUFFER_BYTES = 64 << 10, WAKE_AT_BYTES = 4 << 10 };

static int open_recorder(pid_t pid, int cpu)
{
    union attr attr = records_attr(WAKE_AT_BYTES);

    attr.known.inherit = 1;
    /* The kernel maps no buffer for an inherited event unless it is bound to a CPU. */
    return attr_open(&attr, pid, cpu, -1, 0);
}

ranges family_threads(struct arena *arena, pid_t pid)
{
    SCOPED_ARENA(scratch);
    strings processes = sys_list(&scratch, NULL, "/proc");
    ranges threads = {0};

    *PUSH(arena, &threads) = pid;
    each (process, processes) {
        pid_t member = (pid_t)strtol(*process, NULL, 10);
        strings tasks = {0};

        for (pid_t ancestor = member; ancestor > 0 && !tasks.count; ancestor = process_parent(ancestor))
            if (ancestor == pid)
                tasks = sys_list(&scratch, NULL, "/proc/%d/task", member);
        each (task, tasks)
            if (strtol(*task, NULL, 10) != pid)
                *PUSH(arena, &threads) = (pid_t)strtol(*task, NULL, 10);
    }
    return threads;
}

static bool follow_on_cpu(struct arena *arena, ranges threads, int cpu, struct family *family)
{
    SCOPED_FD first = open_recorder(threads.items[0], cpu);
    struct perf_event_mmap_page *buffer = first < 0 ? NULL : records_map(first, BUFFER_BYTES);

    if (!buffer)
        return false;

    int owner = *PUSH(arena, &family->fds) = fd_take(&first);
    *PUSH(arena, &family->buffers) = buffer;
    for (size_t i = 1; i < threads.count; i++) {
        SCOPED_FD other = open_recorder(threads.items[i], cpu);

        if (other < 0 && errno == ESRCH)
            continue;
        if (other < 0 || ioctl(other, PERF_EVENT_IOC_SET_OUTPUT, owner) < 0)
            return false;
        *PUSH(arena, &family->other_fds) = fd_take(&other);
    }
    return true;
}

int family_follow(struct arena *arena, ranges threads, ranges cpus, struct family *family, struct error *error)
{
    *family = (struct family){0};
    each (cpu, cpus) {
        if (!follow_on_cpu(arena, threads, *cpu, family)) {
            error_set_errno(error, "the container's processes cannot be followed (see kernel.perf_event_mlock_kb)");
            family_close(family);
            return -1;
        }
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
    for (int attempt = 0; attempt < 5 && family->vdsos < execs; attempt++) {
        sleep_ns(MILLISECOND);
        family_drain(family);
    }
    return family->vdsos < execs;
}

static bool has_hung_up(int fd)
{
    struct pollfd recorder = {.fd = fd};

    return poll(&recorder, 1, 0) > 0 && recorder.revents & POLLHUP;
}

bool family_has_gone(const struct family *family)
{
    each (fd, family->other_fds)
        if (!has_hung_up(*fd))
            return false;
    return !family->fds.count || has_hung_up(family->fds.items[0]);
}

void family_close(struct family *family)
{
    each (buffer, family->buffers)
        records_unmap(*buffer);
    each (fd, family->fds)
        fd_close(fd);
    each (fd, family->other_fds)
        fd_close(fd);
    family->buffers.count = family->fds.count = family->other_fds.count = 0;
}
