/* Reads the runs that are still in run_dir, and so have no stored report yet. */
#pragma once

#include "model/copy.h"
#include "run/directory.h"

struct live_options {
    struct run_wanted wanted; /* a hint: only its `container_id` is sure to be applied */
    uint64_t timeout_ns;      /* how long keepers get for a fresh checkpoint; with 0 they are not asked */
    const strings *listed;    /* the names in run_dir, if the caller has them; or NULL */
    bool with_history;        /* each report gets its whole history, of up to 128 KiB */
};

/*
 * Visits a report of each run. A run that has ended but is not stored yet shows its final outcome. An unreadable run is
 * skipped with a warning. Fails only if run_dir cannot be listed.
 */
int live_each(const struct config *config, struct live_options options, report_visitor *visit, void *context,
              struct error *error);
/* Like live_each, but appends the reports to a list. */
int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error);
