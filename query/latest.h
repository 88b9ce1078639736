/* Finds the latest run of a container or pod that the user has named. */
#pragma once

#include "query/finder.h"

struct latest {
    report_list runs;   /* at least one, all of one pod, in the order of their start */
    strings other_pods; /* the other pods with a recent run that matched, as NAMESPACE/POD */
};

/*
 * `reference` is a container's id, id prefix, name or NAMESPACE/POD/CONTAINER; a run's id; or NAMESPACE/POD, for all of
 * the pod's containers. A name wins over a prefix, unless it is eight or more hex digits. Fails if no run matches, or
 * if the prefix is ambiguous.
 */
int query_latest_named(struct arena *arena, const struct config *config, const char *reference, struct latest *latest,
                       struct error *error);
/* Like query_latest_named, but gives only the run that started last, and logs the choice of pod. */
int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error);
/* Narrows `query` to all runs of what `reference` names: by name if it is one. Fails as query_latest_named does. */
int query_narrow_to(struct arena *arena, const struct config *config, const char *reference, struct query *query,
                    struct error *error);
/* Finds the latest matching run, and the latest of each other matching container in its pod. Fails if none matches. */
int query_latest_matching(struct arena *arena, const struct config *config, const struct query *query,
                          struct latest *latest, struct error *error);
/* Logs which pod was chosen, if several matched. */
void latest_log_choice(const struct latest *latest);
