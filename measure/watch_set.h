/* What "stat" is told to count: containers, cgroups, the machine, or each of them CPU by CPU. */
#pragma once

#include "measure/watch.h"

struct watch_set {
    LIST(struct watch) watches; /* at least one */
    indexes positions;          /* for a -G of several cgroups, the watch of each event as written */
};

/* From the operands and options. Opens nothing. */
int watch_set_choose(struct cli *cli, const struct plan *plan, struct watch_set *set);
/* From a report for each watch, one for each event as written: what reads perf's lines may go by their order. */
report_list watch_set_in_written_order(struct arena *arena, const struct watch_set *set, report_list by_watch);
