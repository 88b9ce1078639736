/*
 * A container may run inside another, in a cgroup below that one's. The outer container's numbers then include the
 * inner one's, and whatever adds both up must take those once.
 */
#pragma once

#include "model/report.h"

/* A set of runs, by their cgroups. Start with all zero. */
struct nesting {
    void *tree;
    struct arena arena;
    bool has_nested; /* some run's cgroup lies below another's, although maybe at another time */
};

/* The `task` backend follows processes, so only the resources of such a run include those of a run inside it. */
enum enclosure { NOT_ENCLOSED, RESOURCES_ENCLOSED, PARTLY_ENCLOSED, ENCLOSED };

/*
 * Runs are only nested in those of the same `scope`, which may be any pointer. Keeps nothing of the report. Returns
 * whether the set already has a run below this one.
 */
bool nesting_add(struct nesting *nesting, const void *scope, const struct report *report);
/* For how much of the run's time the set has a run above it. One that is still running encloses all later time. */
enum enclosure nesting_find(const struct nesting *nesting, const void *scope, const struct report *report);
/* For RESOURCES_ENCLOSED: a copy in which the resources that add up are 0. */
struct report report_without_enclosed(struct arena *arena, const struct report *report);
/* Leaves the set empty and usable. */
void nesting_free(struct nesting *nesting);
