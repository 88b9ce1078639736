/* Uses the pinned maps of the shared backend, with plain bpf() calls. */
#pragma once

#include "base/error.h"
#include "source/shared_layout.h"
#include "source/tally.h"

struct shared {
    int accounts, flush;
    struct shared_info info;
};

#define SHARED_CLOSED                                                                                                  \
    {                                                                                                                  \
        .accounts = -1, .flush = -1                                                                                    \
    }

enum shared_result {
    SHARED_OK,
    SHARED_ABSENT, /* there is no such load, or no such account */
    SHARED_TAKEN,  /* the cgroup has an account of another run */
    SHARED_FAILED,
};

/* Leaves `shared` closed, and sets the error, unless it gives SHARED_OK. */
enum shared_result shared_open(struct shared *shared, const char *bpf_dir, struct error *error);
void shared_close(struct shared *shared);

/* Brings the accounts up to date with what is running now. */
void shared_flush(const struct shared *shared);

enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, uint64_t run, struct error *error);
/* Leaves the account alone if it is another run's. */
void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t run);
/* Updates a tally for each counter. `last_seen` is when the cgroup last ran, or 0. */
enum shared_result shared_read(const struct shared *shared, uint64_t cgroup_id, uint64_t run, tally_list tallies,
                               uint64_t *last_seen);
size_t shared_account_count(const struct shared *shared);
size_t shared_account_size(size_t counters);
