#include "stacks/rings.h"

#include "base/clock.h"
#include "base/file.h"
#include "counters/records.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

/*
 * A ring of stacks holds a quarter of a second's samples, unless there are so many CPUs that
 * all would take too much.
 */
enum {
    STACK_RING_BYTES = 4 << 20,
    SMALL_RING_BYTES = 1 << 20,
    LEAST_RING_BYTES = 256 << 10,
    BYTES_OF_A_KIND = 64 << 20
};

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
enum { FORMAT_LOST = 1 << 4 };

/* What an event's fd reads as. */
struct event_reading {
    uint64_t count, lost;
};

static size_t ring_bytes(const union attr *attr, enum ring_kind kind, size_t cpus)
{
    size_t bytes = attr->known.sample_stack_user ? STACK_RING_BYTES : SMALL_RING_BYTES;
    struct rlimit lockable;

    /* An ordinary user may lock 516 KiB for each CPU, and what RLIMIT_MEMLOCK adds. */
    if (host_uid() != 0 && kind == RING_PROCESSES)
        return LEAST_RING_BYTES / 4;
    if (host_uid() != 0)
        return getrlimit(RLIMIT_MEMLOCK, &lockable) == 0 && lockable.rlim_cur / cpus >= 3 * SMALL_RING_BYTES
                   ? SMALL_RING_BYTES
                   : LEAST_RING_BYTES;
    while (bytes > LEAST_RING_BYTES && bytes * cpus > BYTES_OF_A_KIND)
        bytes /= 2;
    return bytes;
}

static void close_ring(struct ring *ring)
{
    if (ring->buffer)
        records_unmap(ring->buffer);
    each (fd, ring->fds)
        fd_close(fd);
}

/* Returns -1 with errno set. A thread that has ended meanwhile is passed over. */
static int add_event(struct arena *arena, struct ring *ring, union attr *attr, const char *filter, int target,
                     unsigned long flags, size_t bytes)
{
    int fd = attr_open(attr, target, ring->cpu, -1, flags);

    if (fd < 0 && errno == EINVAL && attr->known.read_format) {
        attr->known.read_format = 0;
        fd = attr_open(attr, target, ring->cpu, -1, flags);
    }
    if (fd < 0)
        return errno == ESRCH ? 0 : -1;
    *PUSH(arena, &ring->fds) = fd;
    if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0)
        return -1;
    if (ring->buffer)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds.items[0]);
    return (ring->buffer = records_map(fd, bytes)) ? 0 : -1;
}

int rings_open(struct rings *rings, enum ring_kind kind, union attr attr, const char *filter, struct ring_target target,
               ranges cpus, struct error *error)
{
    size_t before = rings->all.count, bytes = ring_bytes(&attr, kind, cpus.count);
    int result = 0;

    attr.known.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.known.sample_id_all = attr.known.use_clockid = attr.known.watermark = 1;
    attr.known.clockid = CLOCK_MONOTONIC;
    /* The files of a short process must be opened at once. */
    attr.known.wakeup_watermark = kind == RING_PROCESSES ? 1 : (uint32_t)bytes / 4;
    attr.known.inherit = target.threads.count > 0;
    attr.known.read_format = FORMAT_LOST;
    for (size_t i = 0; i < cpus.count && result == 0; i++) {
        struct ring ring = {kind, .cpu = cpus.items[i]};

        if (!target.threads.count)
            result = add_event(rings->arena, &ring, &attr, filter, target.cgroup,
                               target.cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP, bytes);
        each (thread, target.threads)
            result = result ?: add_event(rings->arena, &ring, &attr, filter, *thread, 0, bytes);
        result = ring.buffer ? result : -1;
        *PUSH(rings->arena, &rings->all) = ring;
    }
    if (result == 0)
        return 0;
    error_set_errno(error, "the kernel refuses to sample it");
    while (rings->all.count > before)
        close_ring(&rings->all.items[--rings->all.count]);
    return -1;
}

void rings_close(struct rings *rings)
{
    each (ring, rings->all)
        close_ring(ring);
    rings->all.count = 0;
}

static struct event_reading read_ring(const struct ring *ring)
{
    struct event_reading sum = {0};

    each (fd, ring->fds) {
        struct event_reading reading = {0};

        if (read(*fd, &reading, sizeof reading) > 0)
            sum = (struct event_reading){sum.count + reading.count, sum.lost + reading.lost};
    }
    return sum;
}

uint64_t rings_count(const struct rings *rings, enum ring_kind kind)
{
    uint64_t total = 0;

    each (ring, rings->all)
        total += ring->kind == kind ? read_ring(ring).count : 0;
    return total;
}

uint64_t rings_unannounced_losses(const struct rings *rings, enum ring_kind kind)
{
    uint64_t total = 0;

    each (ring, rings->all)
        total += ring->kind == kind ? excess(read_ring(ring).lost, ring->announced_losses) : 0;
    return total;
}

bool rings_wait(struct rings *rings, int other_fd, int timeout_ms)
{
    SCOPED_ARENA(scratch);
    struct pollfd *waits = NEW(&scratch, struct pollfd, rings->all.count + 1);

    each (ring, rings->all)
        waits[ring - rings->all.items] = (struct pollfd){ring->has_hung_up ? -1 : ring->fds.items[0], POLLIN, 0};
    waits[rings->all.count] = (struct pollfd){other_fd, POLLIN, 0};
    poll(waits, rings->all.count + 1, timeout_ms);
    each (ring, rings->all)
        ring->has_hung_up |= (waits[ring - rings->all.items].revents & POLLHUP) != 0;
    return waits[rings->all.count].revents;
}

/* A record that waits in a ring. */
struct waiting {
    struct ring *ring;
    uint64_t position, time_ns;
    uint16_t size;
};

/* Records are aligned to 8 bytes, so a word never wraps around the buffer's end. */
static const void *word_at(const struct perf_event_mmap_page *buffer, uint64_t position)
{
    return (const char *)buffer + buffer->data_offset + position % buffer->data_size;
}

static int compare_times(const void *left, const void *right)
{
    const struct waiting *a = left, *b = right;

    return ORDER(a->time_ns, b->time_ns) ?: ORDER(a->position, b->position);
}

static void visit_record(const struct waiting *record, ring_visitor *visit, void *context)
{
    static uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];
    struct perf_event_mmap_page *buffer = record->ring->buffer;
    size_t before_end = buffer->data_size - record->position % buffer->data_size;
    const void *bytes = word_at(buffer, record->position);

    if (record->size > before_end) {
        memcpy(joined, bytes, before_end);
        memcpy((char *)joined + before_end, word_at(buffer, 0), record->size - before_end);
        bytes = joined;
    }
    if (((const struct perf_event_header *)bytes)->type == PERF_RECORD_LOST)
        record->ring->announced_losses += ((const uint64_t *)bytes)[2];
    visit(context, record->ring->kind, bytes, record->time_ns);
    __atomic_store_n(&buffer->data_tail, record->position + record->size, __ATOMIC_RELEASE);
}

/*
 * A mapping's record is written before the mapped code runs. So if a sample from before `now_ns` is there, the records
 * that it depends on are there too, whichever CPU wrote them.
 */
void rings_drain(struct rings *rings, ring_visitor *visit, void *context)
{
    SCOPED_ARENA(scratch);
    LIST(struct waiting) records = {0};
    uint64_t now_ns = monotonic_ns();

    each (ring, rings->all) {
        uint64_t head = __atomic_load_n(&ring->buffer->data_head, __ATOMIC_ACQUIRE), time_ns = 0;

        for (uint64_t position = ring->buffer->data_tail; position < head;) {
            const struct perf_event_header *header = word_at(ring->buffer, position);
            /* A sample has its time after its thread's id, and any other record has it last. */
            uint64_t time_position = position + (header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8U);

            /* An interrupt may write a later record first. Each ring is still read in its own order. */
            time_ns = MAX(time_ns, *(const uint64_t *)word_at(ring->buffer, time_position));
            if (time_ns > now_ns)
                break;
            *PUSH(&scratch, &records) = (struct waiting){ring, position, time_ns, header->size};
            position += header->size;
        }
    }
    SORT(records, compare_times);
    each (record, records)
        visit_record(record, visit, context);
}
