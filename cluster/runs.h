/* Collects brief reports of the runs that match, on a node and from all nodes. */
#pragma once

#include "analysis/pods.h"
#include "cluster/nodes.h"

/* On a node: the matching runs, as report_brief gives them. With `as_windows`, only their parts in the query's times.
 */
int runs_collect(struct cli *cli, struct query query, bool as_windows, report_list *runs);
/* Asks as nodes_ask does, with `asking` but for its visitor, and appends each report that comes to `runs`. */
int runs_ask(struct cli *cli, struct asking *asking, report_list *runs);
