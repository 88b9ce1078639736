/* Computes the totals of one run from successive readings of the container's cgroups. It reads no files itself. */
#pragma once

#include "base/json_writer.h"
#include "cgroup/tree.h"

struct run_totals {
    struct measurement latest[RESOURCE_COUNT]; /* as the kernel gave it; STATUS_INVALID before the first reading */
    bool is_current[RESOURCE_COUNT];           /* the latest reading had a value for the resource */
    uint64_t baseline[RESOURCE_COUNT];         /* the kernel's total when the run began */
    struct setup_part at_exec[RESOURCE_COUNT]; /* the kernel's total at the program's exec, baseline included */
    struct anon_peak anon_peak;
    bool began_late; /* the program ran before the baseline, so even a low peak there may be from before the run */
};

struct run_totals run_totals_new(void);
/* Records a reading. A resource without a value in `reading` keeps its previous value, marked as not current. */
void run_totals_add_reading(struct run_totals *run, const struct measurement reading[RESOURCE_COUNT]);
/* Adds the reading's memory sample to the estimate of memory_anon_peak, and stores the estimate in `reading`. */
void run_totals_estimate_anon_peak(struct run_totals *run, struct cgroup_totals *reading);
/* Takes the latest reading as the start of the run. */
void run_totals_set_baseline(struct run_totals *run);

/* Readings from before and after the program's exec, each with RESOURCE_COUNT items. */
struct exec_readings {
    const struct measurement *before; /* NULL if `after` was taken exactly at the exec */
    const struct measurement *after;
    uint64_t delay_ns;        /* from the exec to `after` */
    struct setup_part cpu_ns; /* the cgroup's CPU time at the exec, if that is known better than from `after` */
};

/* Records how much of each total the runtime's set-up caused, before the program's exec. */
void run_totals_set_exec(struct run_totals *run, struct exec_readings readings);
/* Fills in the run's totals. A total that is not current is STATUS_INCOMPLETE, with the reason `if_outdated`. */
void run_totals_get(const struct run_totals *run, const char *if_outdated, struct measurement totals[RESOURCE_COUNT]);

/* Writes the latest values, baselines and memory sample as members of the JSON object that is open. */
void run_totals_save(const struct run_totals *run, struct json_writer *writer);
/* Reads what run_totals_save wrote. No value is current, and the reasons point into `saved`. */
struct run_totals run_totals_restore(const struct json *saved);
