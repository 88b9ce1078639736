#include "counters/hotplug.h"

#include "base/clock.h"
#include "base/file.h"
#include "pmu/machine.h"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <poll.h>
#include <sys/socket.h>

#define CAME_ONLINE "a CPU came online during the run, and what ran on it since is missing"

/*
 * A socket filter passes only "a CPU came online", so the socket is polled and never read. Comparing lists of CPUs
 * instead would miss a CPU that left and returned between two checks.
 */
static int open_uevents(void)
{
    static const unsigned char prefix[] = "online@/devices/system/cpu/c";
    enum { WORDS = (sizeof prefix - 1) / 4 };
    struct sock_filter steps[2 * WORDS + 2], *step = steps;
    const struct sockaddr_nl kernel_events = {.nl_family = AF_NETLINK, .nl_groups = 1};

    for (unsigned word = 0; word < WORDS; word++) {
        const unsigned char *bytes = prefix + (size_t)word * 4;
        uint32_t expected = (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];

        *step++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, word * 4);
        *step++ =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, expected, 0, (uint8_t)(2 * (WORDS - word) - 1));
    }
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 1);
    *step = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);

    struct sock_fprog filter = {LENGTH(steps), steps};
    SCOPED_FD fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) < 0 ||
        bind(fd, (const struct sockaddr *)&kernel_events, sizeof kernel_events) < 0)
        return -1;
    return fd_take(&fd);
}

static uint64_t time_suspended(void)
{
    uint64_t awake = monotonic_ns();

    return clock_ns(CLOCK_BOOTTIME) - awake;
}

void hotplug_watch(struct hotplug_watch *watch, ranges online)
{
    SCOPED_ARENA(scratch);

    *watch = (struct hotplug_watch){.fd = open_uevents(), .suspended_ns = time_suspended()};
    ranges now = machine_online_cpus(&(struct machine){.arena = &scratch});
    if (ranges_intersect(&scratch, now, online).count < now.count)
        watch->gap = CAME_ONLINE;
}

const char *hotplug_gap(struct hotplug_watch *watch)
{
    if (!watch->gap && poll(&(struct pollfd){.fd = watch->fd, .events = POLLIN}, 1, 0) > 0)
        watch->gap = CAME_ONLINE;
    /* A suspend takes CPUs offline without a uevent. A preemption between the clocks looks alike, so check twice. */
    for (int check = 0; !watch->gap && time_suspended() > watch->suspended_ns + SECOND; check++)
        if (check)
            watch->gap = "the machine was suspended during the run, which stops the counters of all CPUs but one";
    return watch->gap;
}
