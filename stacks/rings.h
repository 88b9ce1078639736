/* The ring buffers of the recorder's perf events, which are read together in the order of time. */
#pragma once

#include "base/error.h"
#include "base/process.h"
#include "base/ranges.h"
#include "plan/attr.h"

/* What a ring holds. There is a ring of each kind for each CPU. */
enum ring_kind {
    RING_PROCESSES, /* forks, execs, mappings and exits */
    RING_CPU_SAMPLES,
    RING_EVENT_SAMPLES,
    RING_SLEEPS,
    RING_SLEEPS_WITH_STACK,
    RING_KIND_COUNT,
};

struct ring {
    enum ring_kind kind;
    int cpu;
    LIST(int) fds; /* of the events that write to it; the first one has the buffer */
    struct perf_event_mmap_page *buffer;
    bool has_hung_up;
    uint64_t announced_losses; /* by the PERF_RECORD_LOST that have been read */
};

/* Start with `{.arena = arena}`. */
struct rings {
    struct arena *arena;
    LIST(struct ring) all;
};

/* Whom events are opened for: a cgroup, or threads with all that they start, or else every process. */
struct ring_target {
    int cgroup; /* a directory fd; or -1 */
    pid_list threads;
};

/*
 * Opens `attr` for the target on each of `cpus`, and adds the rings. Sets the members of `attr` that rings_drain and
 * rings_wait need. `filter` is a tracepoint's, or NULL. After a failure, the error's code is the kernel's refusal, and
 * nothing has been added.
 */
int rings_open(struct rings *rings, enum ring_kind kind, union attr attr, const char *filter, struct ring_target target,
               ranges cpus, struct error *error);
void rings_close(struct rings *rings);
/* What the events of one kind have counted in all. */
uint64_t rings_count(const struct rings *rings, enum ring_kind kind);
/*
 * The lost records of one kind that no PERF_RECORD_LOST has announced. The kernel writes that only before a ring's next
 * record, which never comes once the container has ended or left that CPU. Always 0 before Linux 6.0.
 */
uint64_t rings_unannounced_losses(const struct rings *rings, enum ring_kind kind);
/* Waits until a ring needs to be read, for at most `timeout_ms`. Returns whether `other_fd` has become readable. */
bool rings_wait(struct rings *rings, int other_fd, int timeout_ms);

/* `record` is valid only during the call. */
typedef void ring_visitor(void *context, enum ring_kind kind, const struct perf_event_header *record, uint64_t time_ns);
/* Visits the records up to now, in the order of their times on CLOCK_MONOTONIC, and frees their room. */
void rings_drain(struct rings *rings, ring_visitor *visit, void *context);
