/* Adds, reads and removes containers in the shared backend's pinned maps. Needs neither libbpf nor a lock. */
#pragma once

#include "base/error.h"
#include "bpf/shared_layout.h"
#include "counters/tally.h"

/* An open instance of the backend: the fds of its pinned maps and programs. */
struct shared {
    int accounts, flush, runs, firsts, cpus, details;
    int endings, histories, samplers, start_sampling;       /* -1 before Linux 6.1, and in a private instance */
    int recorders, history_timers, chunks, start_recording; /* the same, and in an instance of release 0.2 */
    int trees, setups, signals, hotplugs; /* each may be -1 too, as when an earlier release loaded it */
    uint64_t directory;                   /* the inode of the directory that holds the pins */
    struct shared_info info;
};

#define SHARED_CLOSED                                                                                                  \
    {                                                                                                                  \
        -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, .directory = 0                         \
    }

enum shared_result {
    SHARED_OK,
    SHARED_ABSENT, /* the backend is not loaded, or lacks a pin; or the run has no entry */
    SHARED_TAKEN,  /* the cgroup is already counted for another run */
    SHARED_FULL,
    SHARED_FAILED,
};

/* Opens the instance in `bpf_dir`, for shared_close. Unless it returns SHARED_OK, sets the error and opens nothing. */
enum shared_result shared_open(struct shared *shared, const char *bpf_dir, struct error *error);
void shared_close(struct shared *shared);
/* Whether `shared` is still the instance that is pinned in `bpf_dir`. */
bool shared_is_in_place(const struct shared *shared, const char *bpf_dir);

/* Whether the instance in `bpf_dir` holds hardware counters, which other users of the PMU then have to do without. */
bool shared_holds_hardware(const char *bpf_dir);
/* Makes shared_holds_hardware true. The directory of the pins must exist. Returns -1 with errno set. */
int shared_mark_hardware(const char *bpf_dir);

/* Brings the counts up to date, by interrupting the CPUs that run a counted container. False with errno set. */
bool shared_flush(const struct shared *shared);

/* Detaches on_arrival, which costs time at each switch, once this kernel has proved to announce every switch. */
void shared_detach_unneeded(const struct shared *shared, const char *bpf_dir);

/* Starts to count a cgroup for `run`. Unless it returns SHARED_OK, sets the error and leaves no entry behind. */
enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, const struct shared_run *run,
                                   struct error *error);
/* Stops counting a cgroup and discards its counts, unless it is counted for a run with another token. */
void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t token);
/* Looks the cgroup up in `runs`. False if it has no entry. */
bool shared_find_run(const struct shared *shared, uint64_t cgroup_id, struct shared_run *run);
/*
 * Updates each tally from the instance's counter whose index is at the same position in `counters`. Sets `last_seen` to
 * when the cgroup last ran (ns on CLOCK_MONOTONIC), or 0. Returns SHARED_OK, SHARED_ABSENT or SHARED_FAILED.
 */
enum shared_result shared_read(const struct shared *shared, struct shared_run_id run, indexes counters,
                               tally_list tallies, uint64_t *last_seen);

size_t shared_container_count(const struct shared *shared);
/* The size in bytes of one CPU's value in `accounts`. */
size_t shared_counts_size(size_t counters);

/* Deletes an entry if it belongs to the run with `token`. `map` is -1, or has values that begin with a run's id. */
void shared_delete_entry(int map, struct shared_key key, uint64_t token);
/* Deletes every entry of such a map whose run is not in `runs`. */
void shared_delete_orphans(const struct shared *shared, int map);
