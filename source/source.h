/*
 * Where a run's numbers come from. Each kind of source is a table of operations, and nothing outside this folder asks
 * which kind it has.
 *
 * A run's first source is its backend, which counts the plan's events. The others are its companions. If the backend
 * needs a keeper, all live in the process that attached them. If not, they are saved with their run, and restored by
 * whoever reads or finishes that run, under the run's lock.
 */
#pragma once

#include "base/directory_identity.h"
#include "base/json_writer.h"
#include "bpf/attribution_maps.h"
#include "bpf/shared_maps.h"
#include "cgroup/cgroup.h"
#include "config/config.h"
#include "counters/hotplug.h"
#include "counters/opening.h"
#include "counters/tally.h"
#include "model/attribution.h"
#include "model/exit.h"
#include "model/limits.h"
#include "oci/state.h"
#include "plan/plan.h"

/* Each but the first comes with an error. */
enum attach_result {
    ATTACH_OK,
    ATTACH_UNAVAILABLE,     /* not here, or not for this container: another kind of source may serve */
    ATTACH_CGROUP_TAKEN,    /* as above, unless the run that has the cgroup is finished first */
    ATTACH_NO_ROOM,         /* as above, unless what was abandoned is collected first */
    ATTACH_ALREADY_COUNTED, /* this very run is, so there is nothing to do */
    ATTACH_FAILED,
};

enum read_result {
    READ_OK,
    READ_OUT_OF_REACH, /* for this process; the counts may well be there for another */
    READ_LOST,         /* for good, as the type's `lost_reason` says */
};

/* What is to be counted. Only `cgroup` is set when a source is restored. */
struct source_target {
    const struct config *config;
    const struct plan *plan;
    ranges online;
    struct cgroup cgroup;
    const char *cgroup_problem;        /* why `cgroup` cannot be used, or NULL */
    const struct container *container; /* NULL for a trial on a process that is no container */
    pid_t pid;                         /* the container's first process; 0 for `stat` on a cgroup */
    int pidfd;                         /* of it. It must outlive the sources. */
    uint64_t process_started_ns;       /* CLOCK_BOOTTIME */
    bool is_running;                   /* it may have threads and children already */
    bool follows_all_threads;  /* and a source that follows tasks is to open its events on each, whatever that costs */
    bool awaits_exec;          /* the runtime is still setting up, and the process's next exec will be the program */
    bool is_runtimes_process;  /* its name shows that, so that an exit before the exec is a failure to start */
    bool may_use_part_of_load; /* the shared backend serves it even if that has other events too */
    uint64_t started_ns;       /* CLOCK_MONOTONIC: of the run */
    uint64_t token;            /* the same for one process, and different after a restart */
    const struct source *backend; /* for a companion, while it attaches or is restored */
};

/* One load of the shared backend, as a process has opened it. */
struct open_load {
    const char *bpf_dir; /* in which it is, or has been retired */
    struct shared shared;
    bool is_flushed, flush_failed;
};

/* What the sources in one process have in common, made on first use. It must outlive them. */
struct source_cache {
    struct arena arena;
    struct hotplug_watch hotplug;
    LIST(struct open_load *) loads;
    struct open_load *load; /* that of the run in hand, or NULL */
    struct attribution_maps attribution;
    const char *attribution_dir;
    bool is_attribution_flushed;
};

#define SOURCE_CACHE_EMPTY                                                                                             \
    {                                                                                                                  \
        .hotplug.fd = -1, .attribution = ATTRIBUTION_CLOSED                                                            \
    }
void source_cache_close_loads(struct source_cache *cache);
void source_cache_close(struct source_cache *cache);
/* Many runs are read after one look at each CPU. This makes the next reading look again. */
void source_cache_expire(struct source_cache *cache);

#define SAMPLE_UNKNOWN UINT64_MAX

/* A time between two readings, of which a source knows how far its numbers had come. */
struct source_sample {
    uint64_t at_ns;  /* CLOCK_MONOTONIC */
    uint64_t *later; /* how much came afterwards: of each tally's raw count, or else of each total */
};

struct source {
    const struct source_type *type;
    struct arena *arena;
    struct source_cache *cache;
    void *state; /* the type's own */

    /* From `prepare` and `attach`, even when they fail. */
    size_t fds;               /* that a keeper would hold for it */
    const char *note;         /* for the report, or NULL */
    struct opening *openings; /* one for each event of the plan; NULL if it opened none of them */
    LIST(int *) directories;  /* fds that it goes on reading through. A sandbox may put others in their place. */
    ranges wakers; /* fds on which a keeper waits, to `drain` it in time. `watch` may set this and the above too. */
    uint64_t drain_due_ns; /* CLOCK_MONOTONIC: a keeper calls `drain` by then; 0 for no such time. `drain` moves it. */
    bool uses_bpf;         /* a sandbox must let it */
    bool competes_with_shared; /* the shared backend held hardware counters when it attached */
    bool includes_idle_time;   /* its events run on a CPU that has nothing to do */

    /* From `read`. */
    tally_list tallies;             /* one for each encoding that opened, in the plan's order */
    const char *gap;                /* why all its counts may be too low, or NULL */
    uint64_t last_active_ns;        /* when the container last ran, on CLOCK_MONOTONIC; 0 if that is not known */
    uint64_t exec_ns;               /* when its program began, likewise. `drain` may set this and the next two. */
    struct setup_part setup_cpu_ns; /* the CPU time that it had counted by then */
    bool never_started;             /* the runtime's process ended without executing the program */
    struct exit_state exit;
    const struct measurement *totals;   /* one for each resource; or NULL */
    LIST(struct source_sample) samples; /* the oldest first */
    struct limits limits;
    struct attribution attribution; /* its lists last until the next `read` */
};
typedef LIST(struct source) source_list;

/* The run for which a source holds something in the kernel. */
struct source_owner {
    const char *run_dir;
    struct place place; /* of run_dir, when the source attached */
    uint64_t token;
};

typedef LIST(uint64_t) token_list;
int token_compare(const void *a, const void *b);
/* The list is sorted. */
bool tokens_contain(token_list tokens, uint64_t token);

typedef bool abandoned_test(void *context, const struct source_owner *owner);
/* The owner as a map holds it. */
struct shared_run source_owner_describe(const struct source_target *target);
bool source_owner_is_gone(const struct shared_run *run, abandoned_test *is_abandoned, void *context);

struct source_type {
    const char *name; /* a report's "backend" */
    bool needs_keeper;
    bool covers_cgroup; /* its counts are those of the run's cgroup */
    const char *lost_reason;

    /* For a backend. Finds out whether attaching is worth a try, and sets `fds`. Changes nothing, and leaves nothing to
     * detach. */
    enum attach_result (*prepare)(struct source *source, const struct source_target *target, struct error *error);
    /* Starts to count. Unless it succeeds, it leaves nothing to detach. */
    enum attach_result (*attach)(struct source *source, const struct source_target *target, struct error *error);
    /* May be NULL. What is left of attaching, for when the container no longer waits. */
    void (*watch)(struct source *source);
    /* May be NULL. Takes in what the kernel has queued; cheap, and called whenever the keeper wakes. */
    void (*drain)(struct source *source);
    /* May be NULL. For a companion: called as soon as the backend has an `exec_ns`, and again before each `read`. */
    void (*after_exec)(struct source *source, const struct source *backend);
    /* For a backend. Whether it is known that none of the container's processes is left. */
    bool (*is_empty)(struct source *source);
    /* NULL only beside `await_exit`. */
    enum read_result (*read)(struct source *source);
    /* May be NULL. Drops what it had up to the last `read`, beside its tallies. Not for one that was restored. */
    void (*reset)(struct source *source);
    /*
     * May be NULL. Sets `exit` for a first process that has ended, and waits for that until the deadline, or until
     * `interrupter` is readable. Returns true if the exit is still unknown, and whoever is to tell it is still there.
     */
    bool (*await_exit)(struct source *source, uint64_t deadline, int interrupter);
    /* Both are NULL for a source that only a keeper has. They write and read members of the run's "state". */
    void (*save)(const struct source *source, struct json_writer *writer);
    int (*restore)(struct source *source, const struct source_target *target, const struct json *state,
                   size_t tally_count, struct error *error);
    /* Stops counting, and frees what the kernel holds for it. */
    void (*detach)(struct source *source);
    /* May be NULL. Adds the tokens of the runs that are known, without a reading, to have processes still. */
    void (*list_occupied)(struct arena *arena, const struct config *config, token_list *tokens);
    /* May be NULL. Lists all that the kernel holds for sources of this type, then frees what the test picks. */
    void (*collect)(const struct config *config, abandoned_test *is_abandoned, void *context);
};

extern const struct source_type cgroup_source, machine_source, task_source, shared_source;
extern const struct source_type totals_source, exit_source, attribution_source;

struct source source_new(const struct source_type *type, struct arena *arena, struct source_cache *cache);
/* Does nothing for -1. */
void source_add_waker(struct source *source, int fd);
/* `fd` must stay where it is. Does nothing if it is -1. */
void source_add_directory(struct source *source, int *fd);
/* For `attach`: takes over what the counters have opened. */
struct counters;
void source_take_counters(struct source *source, const struct source_target *target, const struct counters *counters);
/* The shared backend's maps if a source has opened them for this process, else NULL. */
const struct shared *source_shared_maps(const struct source *source);
/* For `return` in an operation. */
#define refuse_attach(result, error, ...) (error_set(error, __VA_ARGS__), result)
