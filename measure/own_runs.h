/* Finds the runs of the one container that a command has launched, among all others in run_dir and in the store. */
#pragma once

#include "measure/own_hook.h"
#include "model/report.h"

struct own_runs {
    struct arena *arena;
    struct own_hook *hook;
    uint64_t launched;        /* CLOCK_REALTIME */
    strings earlier_names;    /* in run_dir before the launch; sorted */
    const char *container_id; /* NULL until a run of it has been seen */
};

/* For just before the launch. `arena` must last as long as the result is used. */
struct own_runs own_runs_begin(struct arena *arena, struct own_hook *hook);
/* Those that are in run_dir. Their keepers get that long for a fresh checkpoint; with 0 they are not asked. */
report_list own_runs_live(struct own_runs *runs, struct arena *arena, uint64_t timeout_ns);
/* Those that have ended, the oldest first: in the store, or waiting in run_dir for room there. `arena` must last as
 * long as the hook. */
report_list own_runs_ended(struct own_runs *runs, struct arena *arena);
