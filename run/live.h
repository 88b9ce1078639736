/* Views of the runs that are still in run_dir. */
#pragma once

#include "config/config.h"
#include "report/report.h"

struct live_options {
    const char *container_id; /* only this container's; or NULL */
    uint64_t patience_ns;     /* how long keepers get for a fresh checkpoint; with 0 they are not asked */
};

/* A run that is over but has no report yet shows its final outcome. One that ends meanwhile is in the store instead. */
int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error);
