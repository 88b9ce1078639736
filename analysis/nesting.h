/*
 * Finds containers that ran inside others. The outer cgroup's numbers include the inner's, so a sum must not add both.
 */
#pragma once

#include "model/report.h"

/* A set of runs, indexed by cgroup. Start with `{0}`, and end with nesting_free. */
struct nesting {
    void *tree;
    struct arena arena;
    bool has_nested; /* some run's cgroup lies below another's, although maybe at another time */
};

/* How much of a run an outer run includes. An outer run of the `task` backend includes only the resources. */
enum enclosure { NOT_ENCLOSED, RESOURCES_ENCLOSED, PARTLY_ENCLOSED, ENCLOSED };

/*
 * Adds a run, and keeps no pointer into the report. Only runs with an equal `scope`, which may be NULL, can nest.
 * Returns whether the set already has a run in a cgroup below the report's.
 */
bool nesting_add(struct nesting *nesting, const char *scope, const struct report *report);
/* How much of the run is included in other runs of the set. A live run includes all later time. */
enum enclosure nesting_find(const struct nesting *nesting, const char *scope, const struct report *report);
/* For RESOURCES_ENCLOSED: returns a copy in which all resources but the peaks are 0. */
struct report report_without_enclosed(struct arena *arena, const struct report *report);
/* Leaves the set empty and usable. */
void nesting_free(struct nesting *nesting);
