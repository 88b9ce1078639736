/* What totals_source.c knows of one run, and the part of that which the run's state keeps for a reader. */
#pragma once

#include "cgroup/run_totals.h"
#include "cgroup/sampling.h"
#include "source/source.h"

struct totals_state {
    /* Until `watch`. */
    struct cgroup counted;
    uint64_t process_started_ns, run_started_ns;
    bool is_running, has_keeper;

    bool is_watched;          /* `watch` has found the cgroups */
    bool is_runtimes_process; /* see struct source_target */
    bool has_setup;           /* the run_totals has been told of the exec */
    const char *problem;      /* why the container has no totals at all, or NULL */
    struct shared_run_id run;
    struct controllers controllers;
    struct disk_facts disks;
    struct tree tree;
    struct run_totals run_totals;
    struct measurement totals[RESOURCE_COUNT];
    struct limits limits;
    snapshot_list snapshots;
    struct setup_part cpu_before_ns; /* of the cgroup, when the backend began to count */

    /* Only a keeper holds files open, and samples. Any other opens them for each reading. */
    struct cgroup_files *held;
    struct inner_roots roots;
    struct sampling sampling;
    bool is_final;                 /* the latest reading found the cgroup empty, so a keeper takes no other */
    uint64_t read_ns, read_cpu_ns; /* the time of that reading, and the CPU time that it found */
};

/* In the source's arena. It becomes the source's `state`. */
struct totals_state *totals_state_new(struct source *source);
/* The source's operations `save` and `restore`. */
void totals_state_save(const struct source *source, struct json_writer *writer);
enum attach_result totals_state_restore(struct source *source, const struct source_target *target,
                                        const struct json *saved);
