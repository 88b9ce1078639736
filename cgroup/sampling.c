#include "cgroup/sampling.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define SHORTEST_PAUSE (20 * MILLISECOND)
#define LONGEST_PAUSE (250 * MILLISECOND)
/* The pause after a walk is at least this many times as long as the walk. */
enum { PAUSE_FOR_EACH_WALK = 200 };

void sampling_listen(struct sampling *sampling)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGIO);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sampling->notifications = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void schedule_next(struct schedule *schedule, bool has_changed, bool goes_on)
{
    schedule->pause_ns = has_changed ? SHORTEST_PAUSE : MIN(MAX(2 * schedule->pause_ns, SHORTEST_PAUSE), LONGEST_PAUSE);
    schedule->due_ns = goes_on || schedule->pause_ns < LONGEST_PAUSE ? monotonic_ns() + schedule->pause_ns : 0;
}

void sampling_after_memory(struct sampling *sampling, bool has_changed)
{
    schedule_next(&sampling->memory, has_changed, sampling->is_busy);
}

/* Uses dnotify, which must be renewed each time. A user has only 128 inotify instances, and the kubelet needs them. */
void sampling_after_walk(struct sampling *sampling, const struct inner_roots *roots, const struct inner_cgroups *inner,
                         bool has_changed, uint64_t began_ns)
{
    uint64_t now_ns = monotonic_ns();

    sampling->next_walk_ns =
        inner->present.count || inner->is_truncated ? now_ns + PAUSE_FOR_EACH_WALK * (now_ns - began_ns) : 0;
    sampling->inner = (struct schedule){0, sampling->inner.pause_ns};
    if (inner->present.count || has_changed) {
        schedule_next(&sampling->inner, has_changed, true);
        sampling->inner.due_ns = MAX(sampling->inner.due_ns, sampling->next_walk_ns);
    }
    for (enum limit_kind kind = 0; sampling->notifications >= 0 && kind < LIMIT_KINDS; kind++)
        if (roots->directories[kind] >= 0)
            fcntl(roots->directories[kind], F_NOTIFY, DN_CREATE);
}

/* The walk waits a moment, since a new cgroup is given its limits and tasks only after it has been made. */
void sampling_take_notifications(struct sampling *sampling)
{
    struct signalfd_siginfo received;

    if (sampling->notifications < 0 || read(sampling->notifications, &received, sizeof received) <= 0)
        return;

    uint64_t due_ns = MAX(monotonic_ns() + SHORTEST_PAUSE, sampling->next_walk_ns);
    sampling->inner.due_ns = MIN(sampling->inner.due_ns ?: due_ns, due_ns);
}

bool schedule_is_due(struct schedule schedule)
{
    return schedule.due_ns && monotonic_ns() >= schedule.due_ns;
}

uint64_t sampling_due_ns(const struct sampling *sampling)
{
    uint64_t memory_ns = sampling->memory.due_ns, inner_ns = sampling->inner.due_ns;

    return memory_ns && inner_ns ? MIN(memory_ns, inner_ns) : memory_ns | inner_ns;
}
