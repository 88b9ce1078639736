/* The optional kernel features that oci-perf uses: how each is detected, and what is lost without it. */
#pragma once

#include <stdbool.h>

enum kernel_feature {
    KERNEL_BTF,
    KERNEL_LANDLOCK,
    KERNEL_BPF_TASK_REGISTERS,
    KERNEL_ZOMBIE_STATUS,
    KERNEL_BPF_PERCPU_LOOKUP,
    KERNEL_BPF_ALLOCATOR,
    KERNEL_BPF_CAST,
    KERNEL_ONE_PERF_CONTEXT,
    KERNEL_PIDFD_EXIT_STATUS,
    KERNEL_SCHED_EXIT_TRACEPOINT,
    KERNEL_FEATURE_COUNT,
};

struct kernel_probe {
    const char *name;
    const char *since; /* the first Linux version that has the feature */
    const char *loss;  /* what happens without the feature, as a clause */
    enum { PROBE_VERSION, PROBE_FILE, PROBE_LANDLOCK, PROBE_BTF_TYPE, PROBE_PERCPU_HELPER } method;
    const char *subject; /* the path for PROBE_FILE, or the type's name for PROBE_BTF_TYPE */
};

extern const struct kernel_probe kernel_probes[KERNEL_FEATURE_COUNT];

/* Whether the running kernel has `feature`. False if the probe needs libbpf: use kernel_has_bpf of bpf/object.h. */
bool kernel_has(enum kernel_feature feature);
