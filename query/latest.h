/* Finding the runs that a person means. */
#pragma once

#include "query/catalogue.h"

struct latest {
    report_list runs;   /* at least one, all of one pod, in the order of their start */
    strings other_pods; /* as NAMESPACE/POD: those that would have fitted too, among the recent runs */
};

/*
 * The latest run of a container given by id, name, id prefix or NAMESPACE/POD/CONTAINER; a run by its own id; or for
 * NAMESPACE/POD the latest of each of its containers. A name wins over a prefix, unless it is eight hex digits or
 * more. Fails if there is none.
 */
int query_latest_named(struct arena *arena, const struct config *config, const char *reference, struct latest *latest,
                       struct error *error);
/* The last of those, with a notice if other pods would have fitted. */
int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error);
/* The latest run that matches, and those of its pod's other containers that do. Fails if there is none. */
int query_latest_matching(struct arena *arena, const struct config *config, const struct query *query,
                          struct latest *latest, struct error *error);
/* Says which pod was chosen, if there was a choice. */
void latest_tell_choice(const struct latest *latest);
