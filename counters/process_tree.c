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

pid_list process_tree_threads(struct arena *arena, pid_t pid)
{
    SCOPED_ARENA(scratch);
    strings processes = sys_list(&scratch, NULL, "/proc");
    pid_list threads = {0};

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

static bool follow_on_cpu(struct arena *arena, pid_list threads, int cpu, struct process_tree *tree)
{
    SCOPED_FD first = open_recorder(threads.items[0], cpu);
    struct perf_event_mmap_page *buffer = first < 0 ? NULL : records_map(first, BUFFER_BYTES);

    if (!buffer)
        return false;

    int owner = *PUSH(arena, &tree->fds) = fd_take(&first);
    *PUSH(arena, &tree->buffers) = buffer;
    for (size_t i = 1; i < threads.count; i++) {
        SCOPED_FD other = open_recorder(threads.items[i], cpu);

        if (other < 0 && errno == ESRCH)
            continue;
        if (other < 0 || ioctl(other, PERF_EVENT_IOC_SET_OUTPUT, owner) < 0)
            return false;
        *PUSH(arena, &tree->other_fds) = fd_take(&other);
    }
    return true;
}

int process_tree_follow(struct arena *arena, pid_list threads, ranges cpus, struct process_tree *tree,
                        struct error *error)
{
    *tree = (struct process_tree){0};
    each (cpu, cpus) {
        if (!follow_on_cpu(arena, threads, *cpu, tree)) {
            error_set_errno(error, "the container's processes cannot be followed (see kernel.perf_event_mlock_kb)");
            process_tree_close(tree);
            return -1;
        }
    }
    return 0;
}

static void take_record(void *context, const struct record *record)
{
    struct process_tree *tree = context;
    uint32_t type = record->header.type;

    if (type == PERF_RECORD_FORK && record->pid == record->other_pid)
        tree->threads++;
    if (type == PERF_RECORD_FORK && record->pid != record->other_pid)
        tree->processes++;
    if (record_is_exec(record))
        tree->execs++;
    if (type == PERF_RECORD_MMAP && strncmp(record->name, "[vdso]", sizeof record->name) == 0)
        tree->vdsos++;
}

void process_tree_drain(struct process_tree *tree)
{
    each (buffer, tree->buffers)
        if (!records_drain(*buffer, take_record, tree))
            tree->has_lost_records = true;
}

bool process_tree_has_lost_counters(struct process_tree *tree)
{
    process_tree_drain(tree);

    uint64_t execs = tree->execs;
    for (int attempt = 0; attempt < 5 && tree->vdsos < execs; attempt++) {
        sleep_ns(MILLISECOND);
        process_tree_drain(tree);
    }
    return tree->vdsos < execs;
}

static bool has_hung_up(int fd)
{
    struct pollfd recorder = {.fd = fd};

    return poll(&recorder, 1, 0) > 0 && recorder.revents & POLLHUP;
}

bool process_tree_has_ended(const struct process_tree *tree)
{
    each (fd, tree->other_fds)
        if (!has_hung_up(*fd))
            return false;
    return !tree->fds.count || has_hung_up(tree->fds.items[0]);
}

void process_tree_close(struct process_tree *tree)
{
    each (buffer, tree->buffers)
        records_unmap(*buffer);
    each (fd, tree->fds)
        fd_close(fd);
    each (fd, tree->other_fds)
        fd_close(fd);
    tree->buffers.count = tree->fds.count = tree->other_fds.count = 0;
}
