/* Computes the totals of one run from successive readings of the container's cgroups. It reads no files itself. */
#pragma once

#include "base/json_writer.h"
#include "cgroup/tree.h"

struct ledger {
    struct measurement latest[RESOURCE_COUNT]; /* as the kernel gave it; STATUS_INVALID before the first reading */
    bool is_current[RESOURCE_COUNT];           /* the latest reading had a value for the resource */
    uint64_t baseline[RESOURCE_COUNT];         /* the kernel's total when the run began */
    struct setup_part at_exec[RESOURCE_COUNT]; /* the kernel's total at the program's exec, baseline included */
    struct anon_peak anon_peak;
    bool began_late; /* the program ran before the baseline, so even a low peak there may be from before the run */
};

struct ledger ledger_new(void);
/* Records a reading. A resource without a value in `reading` keeps its previous value, marked as not current. */
void ledger_enter(struct ledger *run, const struct measurement reading[RESOURCE_COUNT]);
/* Adds the reading's memory sample to the estimate of memory_anon_peak, and stores the estimate in `reading`. */
void ledger_estimate_anon_peak(struct ledger *run, struct cgroup_totals *reading);
/* Takes the latest reading as the start of the run. */
void ledger_set_baseline(struct ledger *run);

/* Readings from before and after the program's exec, each with RESOURCE_COUNT items. */
struct exec_readings {
    const struct measurement *before; /* NULL if `after` was taken exactly at the exec */
    const struct measurement *after;
    uint64_t delay_ns;        /* from the exec to `after` */
    struct setup_part cpu_ns; /* the cgroup's CPU time at the exec, if that is known better than from `after` */
};

/* Records how much of each total the runtime's set-up caused, before the program's exec. */
void ledger_set_exec(struct ledger *run, struct exec_readings readings);
/* Fills in the run's totals. A total that is not current is STATUS_INCOMPLETE, with the reason `if_outdated`. */
void ledger_totals(const struct ledger *run, const char *if_outdated, struct measurement totals[RESOURCE_COUNT]);

/* Writes the latest values, baselines and memory sample as members of the JSON object that is open. */
void ledger_save(const struct ledger *run, struct json_writer *writer);
/* Reads what run_totals_save wrote. No value is current, and the reasons point into `saved`. */
struct ledger ledger_restore(const struct json *saved);
