/* Views of the runs that are still in run_dir. */
#pragma once

#include "model/copy.h"
#include "run/directory.h"

struct live_options {
    struct run_wanted wanted; /* others may be visited too, but for those of another `container_id` */
    uint64_t timeout_ns;      /* how long keepers get for a fresh checkpoint; with 0 they are not asked */
    const strings *listed;    /* the names in run_dir, if the caller has them; or NULL */
};

/*
 * A run that is over but has no report yet shows its final outcome. One that ends meanwhile is in the store instead,
 * and one that cannot be read is named in a warning. Fails only if run_dir cannot be listed.
 */
int live_each(const struct config *config, struct live_options options, report_visitor *visit, void *context,
              struct error *error);
/* The same, appended to a list. */
int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error);
