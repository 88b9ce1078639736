/* From readings of a container's cgroups to the totals of one run. Plain arithmetic: it reads nothing itself. */
#pragma once

#include "base/json_writer.h"
#include "cgroup/tree.h"

struct ledger {
    struct measurement latest[RESOURCE_COUNT]; /* as the kernel gave it; STATUS_INVALID before the first reading */
    bool is_current[RESOURCE_COUNT];           /* it is from the latest reading */
    uint64_t baseline[RESOURCE_COUNT];         /* what was there before the run */
    struct setup_part at_exec[RESOURCE_COUNT]; /* what was there at the program's exec, the baseline included */
    struct anon_peak anon_peak;
    bool began_late; /* the program ran before the baseline, so even a low peak there may be from before the run */
};

struct ledger ledger_new(void);
/* Where the reading has no value, the one before it stays, and is no longer current. */
void ledger_enter(struct ledger *ledger, const struct measurement reading[RESOURCE_COUNT]);
/* Adds the reading's sample of memory to the estimate of memory_anon_peak, and gives the reading that estimate. */
void ledger_estimate_anon_peak(struct ledger *ledger, struct cgroup_totals *reading);
/* Makes the latest reading the run's start. */
void ledger_set_baseline(struct ledger *ledger);

/* Readings on both sides of the program's exec. */
struct exec_readings {
    const struct measurement *before; /* NULL if `after` was taken at the very exec */
    const struct measurement *after;
    uint64_t delay_ns;        /* from the exec to `after` */
    struct setup_part cpu_ns; /* the cgroup's CPU time at the exec, if that is known better than from `after` */
};

/* Sets the part of each total that is the runtime's set-up. */
void ledger_set_exec(struct ledger *ledger, struct exec_readings readings);
/* One that is not current is incomplete, for that reason. */
void ledger_totals(const struct ledger *ledger, const char *if_outdated, struct measurement totals[RESOURCE_COUNT]);

/* As members of an object. The restored reasons point into `saved`. */
void ledger_save(const struct ledger *ledger, struct json_writer *writer);
struct ledger ledger_restore(const struct json *saved);
