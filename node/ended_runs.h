/* The series of the runs that have lately ended. Each report is parsed when it appears, and not for each scrape. */
#pragma once

#include "analysis/run_set.h"
#include "render/exposition.h"

enum { MOST_ENDED = 4096, LONGEST_ENDED_FILE = 95 };

/* Set the first three members, and end with ended_runs_free. */
struct ended_runs {
    const char *report_dir;
    uint64_t keep_ns; /* for how long a run is served */
    bool cadvisor;

    struct ended_run *ring;
    size_t total;
};

/* Whether that file in report_dir is among the last MOST_ENDED that were added. */
bool ended_runs_have(const struct ended_runs *runs, const char *file);
/* `noticed_ns` is on CLOCK_BOOTTIME. Unless `is_served`, the file only becomes known. Keeps no pointer. */
void ended_runs_add(struct ended_runs *runs, const char *file, const struct report *report, uint64_t noticed_ns,
                    bool is_served);
/* Frees the series that are too old to be served. */
void ended_runs_expire(struct ended_runs *runs);
/* Adds the series of each run that `added` lacks. Several reports of one run are merged. */
void ended_runs_serve(struct ended_runs *runs, struct run_set *added, struct exposition *exposition);
void ended_runs_free(struct ended_runs *runs);
