/*
 * A source measures something about a container, and emits it as numbers and tables. Each kind of source is a struct
 * source_type, and only the meter (run/meter.h) calls its operations.
 *
 * A run's first source is its backend, which counts the profile's perf events. The others are its extra sources. If the
 * backend needs a keeper, all sources stay in the process that attached them. Otherwise they are saved with the run,
 * and restored by each process that reads or finishes the run, which then holds the run's lock.
 */
#pragma once

#include "base/directory_identity.h"
#include "bpf/attribution_maps.h"
#include "bpf/shared_maps.h"
#include "cgroup/run_totals.h"
#include "config/config.h"
#include "counters/hotplug.h"
#include "source/event_counts.h"

/* Every result but ATTACH_OK comes with an error. */
enum attach_result {
    ATTACH_OK,
    ATTACH_UNAVAILABLE,     /* not on this machine, or not for this container; another backend may work */
    ATTACH_CGROUP_TAKEN,    /* another run has this cgroup; try again after finishing that run */
    ATTACH_NO_ROOM,         /* the BPF maps are full; try again after removing abandoned entries */
    ATTACH_ALREADY_COUNTED, /* this very run is being counted, so there is nothing to do */
    ATTACH_FAILED,
};

/* Sets the error and gives `result`, for `return refuse_attach(...)`. */
#define refuse_attach(result, error, ...) (error_set(error, __VA_ARGS__), result)

enum read_result {
    READ_OK,
    READ_OUT_OF_REACH, /* this process cannot see the counts, but another may */
    READ_LOST,         /* the counts are gone for good; the type's `lost_reason` says why */
};

/* What is to be counted. It is valid only during the call. When a source is restored, only `cgroup` is set. */
struct source_target {
    const struct config *config;
    const struct plan *plan;
    ranges online; /* the CPUs */
    struct cgroup cgroup;
    const char *cgroup_problem;        /* why `cgroup` cannot be used, or NULL */
    const struct container *container; /* NULL for a trial on a process that is no container */
    pid_t pid;                         /* the container's first process; 0 if only its cgroup is known */
    int pidfd;                         /* of that process, or -1. It outlives the sources. */
    uint64_t process_started_ns;       /* CLOCK_BOOTTIME */
    uint64_t started_ns;               /* of the run, on CLOCK_MONOTONIC */
    uint64_t token;                    /* identifies the run: equal for one process, different after a restart */
    bool is_running;                   /* the program has begun, and may have threads and children */
    bool follows_all_threads;          /* the task backend must open its events on each of those threads */
    bool awaits_exec;                  /* the runtime is still setting up, and the next exec starts the program */
    bool is_runtimes_process;          /* the process is the runtime's, so an exit before the exec is a failed start */
    bool may_use_subset;               /* the shared backend may be used even if it counts further events */
    bool has_keeper;                   /* a keeper will wait on the sources' `wakers` */
    bool wants_exit;                   /* the caller will ask for the first process's exit status */
};

/* One loaded instance of the shared backend, as this process has opened it. */
struct open_instance {
    const char *bpf_dir;
    struct shared shared;
    bool is_flushed, flush_failed;
};

/* Files and maps that the sources of many runs share within one process. It must outlive those sources. */
struct source_cache {
    struct arena arena;
    struct hotplug_watch hotplug;
    LIST(struct open_instance *) instances;
    struct open_instance *instance; /* the one that counts the run being read; or NULL */
    struct attribution_maps attribution;
    const char *attribution_dir;
    bool is_attribution_flushed;
    bool wants_history;      /* reports get their whole history, and not only their incidents */
    bool has_shifted_clocks; /* this process is in a time namespace with offsets */
};

#define SOURCE_CACHE_EMPTY ((struct source_cache){.hotplug.fd = -1, .attribution = ATTRIBUTION_CLOSED})
/* Closes the shared backend's maps; the next source that needs them opens them again. */
void source_cache_close_instances(struct source_cache *cache);
void source_cache_close(struct source_cache *cache);
/* The BPF maps are flushed once for all runs that share the cache. This makes the next reading flush them again. */
void source_cache_expire(struct source_cache *cache);

/* What the source of resources knows of the container's cgroups, for the sources after it. All NULL if it has none. */
struct cgroup_view {
    const struct controllers *controllers;
    const struct cgroup_files *files; /* that a keeper holds open; else NULL */
    const struct disk_facts *disks;
    const struct run_totals *totals;
    struct history_memory memory; /* at the latest reading */
    struct limit own_cpu_limit;
    unsigned beyond_own_cgroup; /* a bit for each resource that has a part from cgroups above or inside */
};

/* What the sources of one run share, beside the backend's counts. */
struct run_view {
    struct cgroup_view cgroups;
    const int *dir; /* the fd of the run's directory; NULL if the run has none, as under `stat` */
};

struct source {
    /* Set by the meter. */
    const struct source_type *type;
    struct arena *arena; /* lasts as long as the run */
    struct source_cache *cache;
    struct event_counts *counts; /* the backend fills these in; an extra source may read them */
    struct run_view *run;
    bool is_resident; /* it stays in this process until the run ends, and is never saved */

    /* Set by the source. */
    void *state;             /* private to the source's file */
    const char *note;        /* a backend's note for the report, or NULL */
    size_t fds;              /* how many a keeper holds for a backend; set by `prepare` */
    LIST(int *) directories; /* see source_add_directory */
    ranges wakers;           /* see source_add_waker */
    uint64_t drain_due_ns;   /* a keeper calls `drain` by this CLOCK_MONOTONIC time; 0 for no such time */
    bool wants_reading;      /* a keeper reads all sources, and updates the report, after `drain` */
    uint64_t idle_until_ns;  /* the container has done nothing from the last update until this time; or 0 */
    bool uses_bpf;           /* the keeper's sandbox must allow bpf(2) on maps that are open */
};

typedef LIST(struct source) source_list;

/* Identifies the run for which a source holds an entry in a BPF map. */
struct source_owner {
    const char *run_dir;
    struct directory_identity identity; /* of run_dir when the source attached */
    uint64_t token;
};

typedef LIST(uint64_t) token_list;
/* Returns whether the run is gone, so that its entries may be removed. */
typedef bool abandoned_test(void *context, const struct source_owner *owner);

/*
 * An extra source needs a `name`, and `emit` to report anything. Any operation may be NULL unless its comment says
 * otherwise. The name is also the key of the source's state in a run's files, so no other source may have it, and no
 * member that run/record.c or a backend saves.
 */
struct source_type {
    const char *name;                  /* a backend's is the report's "backend" */
    const struct number_type *numbers; /* that it emits beside enum resource, up to one without a name; or NULL */

    /* Starts measuring. After a failure nothing is left to detach, and an extra source is left out of the run. */
    enum attach_result (*attach)(struct source *source, const struct source_target *target, struct error *error);
    /* Finishes the slow part of `attach`, after the container has been released and before the keeper's sandbox. */
    void (*watch)(struct source *source);
    /* Takes in what the kernel has queued. A keeper calls it whenever it wakes, so it must be cheap. */
    void (*drain)(struct source *source);
    /* Reads the kernel's counters into `state`. Unless every source gives READ_OK, the report stays as it was. */
    enum read_result (*read)(struct source *source);
    /* Puts the latest reading into the report, with all rows of each table; see emitter.h. Called at every update. */
    void (*emit)(struct source *source, struct emitter *out);
    /* Stops measuring, and frees what the kernel holds for the source. */
    void (*detach)(struct source *source);

    /* For a run without a keeper. `save` writes members of a JSON object; `restore` rebuilds `state` from them. */
    void (*save)(const struct source *source, struct json_writer *writer);
    /* ATTACH_UNAVAILABLE leaves the source out, and ATTACH_FAILED means that the run's state is damaged. */
    enum attach_result (*restore)(struct source *source, const struct source_target *target, const struct json *saved);
    /* Calls `is_abandoned` for each run that has entries in the kernel, and removes those of the runs that are gone. */
    void (*collect)(const struct config *config, abandoned_test *is_abandoned, void *context);
    /*
     * Waits for the exit status of the first process, which has ended, until `deadline` or until the fd `interrupter`
     * is readable. Returns true if the status is still unknown, but may yet come.
     */
    bool (*await_exit)(struct source *source, uint64_t deadline, int interrupter, struct exit_state *exit);

    /* The rest is for backends. */
    bool needs_keeper;
    bool covers_cgroup;      /* it counts everything in the run's cgroup */
    const char *lost_reason; /* for READ_LOST */
    /* Required. Checks whether `attach` is worth trying, and sets `fds`. Changes nothing outside this process. */
    enum attach_result (*prepare)(struct source *source, const struct source_target *target, struct error *error);
    /* Required. Whether it is certain that none of the container's processes is left. */
    bool (*is_empty)(struct source *source);
    /* Adds the tokens of the runs that are known to have processes, without reading their counts. */
    void (*list_occupied)(struct arena *arena, const struct config *config, token_list *tokens);
};

/* Makes a keeper wake, and call `drain`, when `fd` becomes readable. Call by the end of `watch`. Ignores -1. */
void source_add_waker(struct source *source, int fd);
/* Lets a keeper read below the directory `*fd`. The sandbox may replace `*fd`, which must not move. Ignores -1. */
void source_add_directory(struct source *source, int *fd);

/* For a backend's `attach`: makes the tallies of `counters` the source's counts. */
struct counters;
void source_take_counters(struct source *source, const struct source_target *target, const struct counters *counters);
/* The `emit` of a backend that has only its events to emit. */
void source_emit_events(struct source *source, struct emitter *out);
/* The maps of the shared backend if it counts this run; else NULL. */
const struct shared *source_shared_maps(const struct source *source);

/* The target's run, as BPF maps store it. */
struct shared_run source_owner_describe(const struct source_target *target);
/* Asks `is_abandoned` about such a run. False for a run whose run_dir was too long to store. */
bool source_owner_is_gone(const struct shared_run *run, abandoned_test *is_abandoned, void *context);
/* For qsort over a token_list, and a search in the sorted list. */
int token_compare(const void *a, const void *b);
bool tokens_contain(token_list tokens, uint64_t token);
