/*
 * Recognises several reports of one run, so that a sum adds the run once. Such a report is a copy of a file, or comes
 * from a second hook that counted the same container at the same time.
 */
#pragma once

#include "model/report.h"

/* Start with `{0}`, and end with run_set_free. */
struct run_set {
    void *tree;
    struct arena arena;
    size_t count; /* of different runs */
};

struct run_seen {
    size_t number; /* the run's index, in the order in which runs were first added */
    bool is_new;
    bool tells_more; /* the report is longer or more complete than the run's first, or has other events */
};

/* What a set needs of a report: one process over one interval of wall-clock time. */
struct run_span {
    uint64_t process, start, end;
    uint64_t events; /* a hash of their names */
    size_t number;   /* private */
    bool is_complete;
};

struct run_span run_span_of(const struct report *report);
/* A hash of the container's process. Reports with different hashes are never of the same run. */
uint64_t run_process_hash(const struct report *report);
/* Adds the report's run unless the set has it, and tells which run it is. Keeps no pointer into the report. */
struct run_seen run_set_add(struct run_set *set, const struct report *report);
struct run_seen run_set_add_span(struct run_set *set, struct run_span span);
/* Leaves the set empty and usable. */
void run_set_free(struct run_set *set);

/*
 * Returns each run's best report, plus the events and metrics that only its other reports have. Points into `reports`.
 */
report_list reports_merge_runs(struct arena *arena, report_list reports);
