/* Adds, reads and removes containers in attribution's pinned maps. Needs neither libbpf nor a lock. */
#pragma once

#include "base/error.h"
#include "bpf/attribution_layout.h"
#include "model/attribution.h"
#include "oci/state.h"

#define ATTRIBUTION_PIN(name) "attribution_" name

struct attribution_maps {
    int accounts, names, flush, histories;
    struct attribution_info info;
};

#define ATTRIBUTION_CLOSED                                                                                             \
    {                                                                                                                  \
        .accounts = -1, .names = -1, .flush = -1, .histories = -1                                                      \
    }

/* Opens the maps in `bpf_dir`, for attribution_close. Returns false with errno set, and the maps closed. */
bool attribution_open(struct attribution_maps *maps, const char *bpf_dir);
void attribution_close(struct attribution_maps *maps);
bool attribution_is_loaded(const char *bpf_dir);
/* The names of attribution's pins in `bpf_dir`. */
strings attribution_pins(struct arena *arena, const char *bpf_dir);
/* Removes attribution's pins, which detaches its programs. */
void attribution_unload(const char *bpf_dir);
/* Brings the entries up to date, by interrupting the CPUs that run an attributed container. False with errno set. */
bool attribution_flush(const struct attribution_maps *maps);

/* Records that a cgroup is a container. If `container` is NULL, it stays anonymous in its neighbours' reports. */
void attribution_name(const struct attribution_maps *maps, uint64_t cgroup_id, const struct container *container);
/* Starts to attribute a cgroup's time for `owner`, replacing the entry of any earlier run. False with errno set. */
bool attribution_register(const struct attribution_maps *maps, uint64_t cgroup_id, const struct shared_run *owner);
/* Deletes a cgroup's entry, unless it belongs to a run with another token. */
void attribution_unregister(const struct attribution_maps *maps, uint64_t cgroup_id, uint64_t token);
/* Copies the run's entry into `account`. False with errno set, which is ENOENT if the run has no entry. */
bool attribution_lookup(const struct attribution_maps *maps, struct shared_run_id run,
                        struct attribution_entry *account);
/* Whether attribution is loaded, and some container is in its maps. */
bool attribution_is_in_use(const char *bpf_dir);
