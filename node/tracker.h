/* Follows the node's live and recently ended runs, for scrapes and for the Node's summary. Thread-safe. */
#pragma once

#include "config/config.h"
#include "node/ended_runs.h"
#include "node/events.h"
#include "node/summary.h"

/* A live run in the last scrape: the hash of its run id, and how much of the run was served. */
struct served {
    uint64_t run, duration_ns;
};

typedef LIST(struct served) served_list;

/* The caller sets the members above the blank line. */
struct tracker {
    const struct config *config;
    uint64_t keep_ended_ns;
    bool cadvisor;
    bool is_summarized;    /* tracker_summarize will be called */
    struct events *events; /* receives the skipped runs; may be NULL */

    pthread_mutex_t lock;
    const char *boot_id;
    bool has_started; /* the first scan is over, so no earlier agent has counted a new report */
    int inotify, watch;
    uint64_t complete_until; /* every report written before this wall-clock time has been noticed */
    struct ended_runs ended;
    struct window window;
    struct arena served_arena;
    served_list served; /* the live runs of the last scrape, sorted */
    uint64_t outcomes[OUTCOME_SKIPPED + 1], unreadable, patch_failures;
};

/* Starts watching report_dir. The first window begins `window_ns` ago. `arena` must outlive the tracker. */
void tracker_start(struct tracker *tracker, struct arena *arena, uint64_t window_ns);
void tracker_stop(struct tracker *tracker);
/* Takes in the reports that have been written since the last call. */
void tracker_update(struct tracker *tracker);
void tracker_count_patch_failure(struct tracker *tracker);

/* Fills in and closes `exposition` with the series for Prometheus. Fails if the live runs cannot be listed. */
int tracker_scrape(struct tracker *tracker, struct arena *arena, struct exposition *exposition, struct error *error);
/* Ends the window, begins the next, and returns the ended one's window_summary. Fails as tracker_scrape does. */
const char *tracker_summarize(struct tracker *tracker, struct arena *arena, size_t top, size_t room,
                              struct error *error);
