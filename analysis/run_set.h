/*
 * One run may have several reports: a copy, or the count that a second hook made of the same container at the same
 * time. Whatever adds runs up must take it once.
 */
#pragma once

#include "model/report.h"

/* Start with all zero. */
struct run_set {
    void *tree;
    struct arena arena;
    size_t count; /* of different runs */
};

struct run_seen {
    size_t number; /* of the run, from 0 in the order of first sight */
    bool is_new;
    bool tells_more; /* than the run's first report: it covers more time, or has other events */
};

/* Equal for the reports that may be of one run. */
uint64_t run_process_hash(const struct report *report);
/* Keeps nothing of the report. */
struct run_seen run_set_add(struct run_set *set, const struct report *report);
/* Leaves the set empty and usable. */
void run_set_free(struct run_set *set);

/* One report for each run: its longest, with the events and metrics that only its others have. Points into the list. */
report_list reports_merge_runs(struct arena *arena, report_list reports);
