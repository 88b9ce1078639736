/* Uses the pinned maps of the shared backend, with plain bpf() calls. Callers need no lock. */
#pragma once

#include "base/error.h"
#include "bpf/shared_layout.h"
#include "counters/tally.h"

struct shared {
    int accounts, flush;
    int runs;   /* -1 for a load of the first release */
    int firsts; /* these three for one of any earlier release */
    int cpus, details;
    int endings; /* and these also before Linux 6.1 */
    int histories, samplers, start_sampling;
    int trees, setups, signals, hotplugs; /* a load may lack these too, if another version has made it */
    uint64_t directory;                   /* the inode of the one that it is pinned in */
    struct shared_info info;
};

#define SHARED_CLOSED                                                                                                  \
    {                                                                                                                  \
        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, .directory = 0                                         \
    }

#define SHARED_OUTDATED "the shared backend was loaded by another version of oci-perf"
#define SHARED_OUTDATED_REMEDY "run \"oci-perf shared start\", which leaves running containers as they are"

enum shared_result {
    SHARED_OK,
    SHARED_ABSENT, /* there is no such load, or only a part of one; or no such account */
    SHARED_TAKEN,  /* the cgroup has an account of another run */
    SHARED_FULL,
    SHARED_FAILED,
};

/* Leaves `shared` closed, and sets the error, unless it gives SHARED_OK. */
enum shared_result shared_open(struct shared *shared, const char *bpf_dir, struct error *error);
void shared_close(struct shared *shared);
/* What to say of a load that is not this version's. */
const char *shared_shortcoming(const struct shared *shared);
/* False once another load has taken its place. */
bool shared_is_in_place(const struct shared *shared, const char *bpf_dir);

/* Whether the load takes hardware counters, which every other user of the PMU then has to share or do without. */
bool shared_holds_hardware(const char *bpf_dir);
/* Makes that so. Its layout's directory must exist. -1 with errno set. */
int shared_mark_hardware(const char *bpf_dir);

/*
 * Brings the accounts up to date, and interrupts only the CPUs that run a counted container now. False, with errno set,
 * if a CPU's share may be missing.
 */
bool shared_flush(const struct shared *shared);

/* Takes the second program out of each switch, if this kernel has shown no need of it. */
void shared_spare_arrivals(const struct shared *shared, const char *bpf_dir);

/* Opens an account for `run->token`. Leaves nothing behind, and sets the error, unless it gives SHARED_OK. */
enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, const struct shared_run *run,
                                   struct error *error);
/* Leaves the account alone if it is another run's. */
void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t token);
/* False if the cgroup has no entry in the map of runs. */
bool shared_find_run(const struct shared *shared, uint64_t cgroup_id, struct shared_run *run);
/* Updates each tally from its own of the load's `counters`. `last_seen` is when the cgroup last ran, or 0. */
enum shared_result shared_read(const struct shared *shared, struct shared_tie run, indexes counters, tally_list tallies,
                               uint64_t *last_seen);

size_t shared_container_count(const struct shared *shared);
size_t shared_account_size(size_t counters);

/*
 * For the maps whose values begin with a struct shared_tie. The first removes an entry if it is that run's. The second
 * removes all entries whose run has no account.
 */
void shared_untie(int map, struct shared_key key, uint64_t token);
void shared_collect_untied(const struct shared *shared, int map);
