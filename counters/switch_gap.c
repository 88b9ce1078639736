#include "counters/switch_gap.h"

#include "base/file.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* A software event that joins a hardware leader stays among the hardware events after the leader is closed. */
void switch_gap_open(struct switch_gap *gap, union attr hardware, int cgroup_fd, int cpu)
{
    union attr software = attr_dummy();

    hardware.known.disabled = software.known.disabled = true;

    int leader = attr_open(&hardware, cgroup_fd, cpu, -1, PERF_FLAG_PID_CGROUP);
    gap->reference = leader < 0 ? -1 : attr_open(&software, cgroup_fd, cpu, leader, PERF_FLAG_PID_CGROUP);
    fd_close(&leader);
    if (gap->reference >= 0)
        ioctl(gap->reference, PERF_EVENT_IOC_ENABLE, 0);
}

static uint64_t gap_of(struct reading reading)
{
    return excess(reading.enabled_ns, reading.running_ns);
}

/* All zero if it cannot be read. */
static struct reading read_event(int fd)
{
    struct reading reading;

    return read(fd, &reading, sizeof reading) == sizeof reading ? reading : (struct reading){0};
}

void switch_gap_watch(struct arena *arena, struct switch_gap *gap, int fd)
{
    if (gap->reference < 0 || fd < 0)
        return;
    *PUSH(arena, &gap->watched) = fd;
    gap->head_start_ns = gap_of(read_event(gap->reference));
}

/* The gaps grow while they are read, so the reference is read before and after. */
static void look_for_contention(struct switch_gap *gap)
{
    uint64_t least_ns = excess(gap_of(read_event(gap->reference)), gap->head_start_ns);
    uint64_t shortest_ns = UINT64_MAX, longest_ns = 0;

    each (fd, gap->watched) {
        const struct reading reading = read_event(*fd);

        gap->has_contention |= reading.enabled_ns && !reading.running_ns;
        shortest_ns = MIN(shortest_ns, gap_of(reading));
        longest_ns = MAX(longest_ns, gap_of(reading));
    }
    gap->has_contention |= shortest_ns < least_ns || longest_ns > gap_of(read_event(gap->reference));
    if (!gap->has_contention)
        gap->gap_ns = shortest_ns;
}

void switch_gap_correct(struct switch_gap *gap, struct reading *reading)
{
    if (gap->reference < 0)
        return;
    if (!gap->has_contention && gap_of(*reading) > gap->gap_ns)
        look_for_contention(gap);
    reading->running_ns += MIN(gap->gap_ns, gap_of(*reading));
}

void switch_gap_close(struct switch_gap *gap)
{
    fd_close(&gap->reference);
}
