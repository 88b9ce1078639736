/* The state of the recorder's process: it opens the perf events of one container, and takes in their records. */
#pragma once

#include "bpf/sleeps_loader.h"
#include "stacks/kernel_symbols.h"
#include "stacks/request.h"
#include "stacks/rings.h"
#include "stacks/thread_histories.h"
#include "stacks/unwind.h"

/* What has come of one sampled event. Weights are nanoseconds of CPU time, or counts of the event. */
struct sampling {
    enum status status; /* STATUS_COUNTED if the event is open */
    const char *reason;
    bool lacks_kernel;
    uint64_t samples, lost; /* how many were kept, and how many the kernel could not deliver */
    uint64_t
        throttles; /* how often the kernel has stopped the event until its next tick, for giving too many samples */
    uint64_t seen_weight;           /* of all samples, with those from before the start */
    uint64_t passed, passed_weight; /* the samples since the last that was kept, for which the next one stands */
    uint64_t counted;               /* the event's own count, once the recording has ended */
};

struct recording {
    struct arena *arena;
    const struct stack_request *request;
    struct code_files files;
    struct stack_store store;
    struct processes processes;
    struct symbolizer symbolizer;
    kernel_symbols kernel;
    struct rings rings;
    struct sampling samplings[WEIGHT_COUNT];

    struct sleeps_bpf *bpf; /* NULL unless sleeps are traced */
    enum status sleeps_status;
    const char *sleeps_reason;
    uint64_t lost_sleeps;
    struct thread_histories history;

    pid_t first_pid;               /* whose exec starts the recording; 0 for a container that runs already */
    uint64_t started_ns, ended_ns; /* on CLOCK_MONOTONIC; NEVER until then */
    uint64_t history_ended_ns;     /* when the history became full; or NEVER */
    bool follows_tasks;            /* the events are inherited, and not bound to a cgroup */
    bool is_full, has_32_bit_code, has_lost_processes;
};

/* Does what takes long and needs no container. Fails if the symbolizer does not start. `recording` must not move. */
int recording_prepare(struct recording *recording, struct arena *arena, const struct stack_request *request,
                      struct error *error);
/* Opens the events. A refusal is noted in the recording. If `awaits_exec`, it starts at the next exec of `pid`. */
void recording_attach(struct recording *recording, const struct cgroup *cgroup, pid_t pid, bool awaits_exec);
/* Takes in records until `stop_fd` is readable or the recording is full, and then names all the locations. */
void recording_run(struct recording *recording, int stop_fd);
