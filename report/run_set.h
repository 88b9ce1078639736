/*
 * Tells a run from one that has been seen before under another guise: a copy of its report, or the count that a second
 * hook made of the same container at the same time. Whatever adds runs up must take only one of them.
 */
#pragma once

#include "report/report.h"

/* Start with all zero. */
struct run_set {
    void *tree;
    struct arena arena;
};

/* Returns whether the run is new to the set. Keeps nothing of the report. */
bool run_set_add(struct run_set *set, const struct report *report);
/* Leaves the set empty and usable. */
void run_set_free(struct run_set *set);
