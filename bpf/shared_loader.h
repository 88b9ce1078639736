/* Loads an instance of the shared backend: opens a plan's counters on every CPU, and pins the BPF programs and maps. */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

#define SHARED_OUTDATED "the shared backend was loaded by another version of oci-perf"
#define SHARED_OUTDATED_REMEDY                                                                                         \
    "the next sweep reloads it; or run \"oci-perf shared start\", which leaves running containers as they are"

/* Whether the instance runs the same BPF programs that this build would load. */
bool shared_has_our_programs(const struct shared *shared);
/*
 * Loads an instance into config->bpf_dir, whose lock the caller holds, and retires `old`, the current instance or NULL.
 * Fails if the plan does not suit the backend or the kernel refuses a step; `old` then stays in place.
 */
int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, const struct shared *old,
                struct error *error);
/*
 * Loads an instance for one cgroup at depth `level` into a private BPF file system, and points `config` there. Returns
 * an fd; the instance is unloaded when the caller closes it.
 */
int shared_load_privately(struct arena *arena, const struct plan *plan, unsigned level, struct config *config,
                          struct error *error);
