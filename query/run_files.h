/* The runs in a file, or in the *.json files of a directory, each once. Very many are not held, but read again. */
#pragma once

#include "analysis/side.h"
#include "metrics/metric.h"

struct run_files {
    struct run_stream stream; /* its count is 0 if `held` has all runs */
    report_list held;         /* else these are as in struct side */
    metric_list formulas;     /* the caller may set these, to be added to each run of the stream */
    /* A pass over the stream has failed, since the files have changed. */
    bool has_failed;
    struct error error;

    /* Private. */
    const char *path;
    strings files;          /* in the directory; none if `path` is a file */
    LIST(uint32_t) numbers; /* for each report in the files, that of its run */
    indexes merged_numbers; /* in order: the runs that have several reports, which differ */
    report_list merged;
};

/* Fails if there is no run, or a report is damaged. With `holds_all` there is no stream. */
struct run_files *run_files_open(struct arena *arena, const char *path, bool holds_all, struct error *error);
/* The runs as a side, without its letter and title. */
struct side run_files_side(struct run_files *files);
