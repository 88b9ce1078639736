/* Views of the runs that are still in run_dir. */
#pragma once

#include "config/config.h"
#include "report/report.h"

struct live_options {
    const char *container_id; /* only this container's; or NULL */
    uint64_t timeout_ns;      /* how long keepers get for a fresh checkpoint; with 0 they are not asked */
};

/* The report lives in `arena`, which is freed afterwards unless the visitor adopts it. Returns whether to go on. */
typedef bool report_visitor(void *context, struct arena *arena, const struct report *report);

/*
 * A run that is over but has no report yet shows its final outcome. One that ends meanwhile is in the store instead,
 * and one that cannot be read is named in a warning. Fails only if run_dir cannot be listed.
 */
int live_each(const struct config *config, struct live_options options, report_visitor *visit, void *context,
              struct error *error);
/* The same, appended to a list. */
int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error);

struct collection {
    struct arena *arena;
    report_list *reports;
    size_t limit; /* 0 for none */
};

/* A visitor that appends to a struct collection. */
report_visitor collect_report;
