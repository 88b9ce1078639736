/* Uses the pinned maps of attribution. Callers need no lock. */
#pragma once

#include "base/error.h"
#include "bpf/attribution_layout.h"
#include "model/attribution.h"
#include "oci/state.h"

#define ATTRIBUTION_PIN(name) "attribution_" name

struct attribution_maps {
    int accounts, names, flush;
    int histories; /* -1 for a load of an earlier release */
    struct attribution_info info;
};

#define ATTRIBUTION_CLOSED                                                                                             \
    {                                                                                                                  \
        .accounts = -1, .names = -1, .flush = -1, .histories = -1                                                      \
    }

/* Leaves the maps closed, with errno set, if it gives false. */
bool attribution_open(struct attribution_maps *maps, const char *bpf_dir);
void attribution_close(struct attribution_maps *maps);
bool attribution_is_loaded(const char *bpf_dir);
/* The names of all that it has pinned. */
strings attribution_pins(struct arena *arena, const char *bpf_dir);
void attribution_unload(const char *bpf_dir);
/* Brings the accounts up to date, and interrupts only the CPUs on which one of them runs now. */
bool attribution_flush(const struct attribution_maps *maps);

/* Makes a cgroup known as a container. With NULL, others' reports do not say which. */
void attribution_name(const struct attribution_maps *maps, uint64_t cgroup_id, const struct container *container);
/* Replaces any account of an earlier run. False with errno set. */
bool attribution_register(const struct attribution_maps *maps, uint64_t cgroup_id, const struct shared_run *owner);
/* Leaves the account alone if it is another run's. */
void attribution_unregister(const struct attribution_maps *maps, uint64_t cgroup_id, uint64_t token);
/* False if that run has no account, with errno set. */
bool attribution_read(struct arena *arena, const struct attribution_maps *maps, struct shared_tie run,
                      bool names_neighbours, struct attribution *attribution);
