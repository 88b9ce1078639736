/* Uses the pinned maps of the shared backend, with plain bpf() calls. Callers need no lock. */
#pragma once

#include "base/error.h"
#include "source/shared_layout.h"
#include "source/tally.h"

struct shared {
    int accounts, flush;
    int runs;            /* -1 for a load of the first release */
    int firsts, endings; /* -1 for a load of an earlier release, and the second before Linux 6.1 */
    struct shared_info info;
};

#define SHARED_CLOSED                                                                                                  \
    {                                                                                                                  \
        .accounts = -1, .flush = -1, .runs = -1, .firsts = -1, .endings = -1                                           \
    }

/* What to say of a load that has no `runs`, and of one that has no `firsts`. */
#define SHARED_OUTDATED                                                                                                \
    "the shared backend was loaded by an earlier oci-perf, whose program miscounts a cgroup that is reused or nested " \
    "very deep, and a task that is moved while it runs"
#define SHARED_LIMITED                                                                                                 \
    "the shared backend was loaded by an earlier oci-perf, whose program sees no exec, exit or final totals"
#define SHARED_OUTDATED_REMEDY "run \"oci-perf shared stop\" and \"oci-perf shared start\""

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

/* Whether the load takes hardware counters, which every other user of the PMU then has to share or do without. */
bool shared_holds_hardware(const char *bpf_dir);
/* Makes that so. Its layout's directory must exist. -1 with errno set. */
int shared_mark_hardware(const char *bpf_dir);

/* Brings the accounts up to date with what is running now. False, with errno set, if a CPU's share may be missing. */
bool shared_flush(const struct shared *shared);

/* Opens an account for `run->token`. Leaves nothing behind, and sets the error, unless it gives SHARED_OK. */
enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, const struct shared_run *run,
                                   struct error *error);
/* Leaves the account alone if it is another run's. */
void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t token);
/* False if the cgroup has no entry in the map of runs. */
bool shared_find_run(const struct shared *shared, uint64_t cgroup_id, struct shared_run *run);
/* Updates a tally for each counter. `last_seen` is when the cgroup last ran, or 0. */
enum shared_result shared_read(const struct shared *shared, uint64_t cgroup_id, uint64_t token, tally_list tallies,
                               uint64_t *last_seen);

/* The keys of `accounts` or of `runs`. */
typedef LIST(uint64_t) cgroup_id_list;
cgroup_id_list shared_list(struct arena *arena, const struct shared *shared, int map);
size_t shared_account_size(size_t counters);

/* For `firsts` and `endings`: removes an entry if it is that run's; and removes those whose run has no account. */
void shared_untie(int map, struct shared_key key, uint64_t token);
void shared_collect_untied(const struct shared *shared, int map);
