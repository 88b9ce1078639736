/* Follows the node's runs: the live ones, and those that ended a short while ago. Any thread may call. */
#pragma once

#include "config/config.h"
#include "node/events.h"
#include "node/summary.h"
#include "render/exposition.h"

enum { MOST_ENDED = 4096 };

/* Only a name is kept, and the report is read again for each scrape, so that churn costs no memory. */
struct ended_run {
    char file[96];
    uint64_t noticed_ns; /* CLOCK_BOOTTIME */
    uint64_t process;    /* run_process_hash */
    bool regressed;      /* it holds less than was already served */
};

struct served {
    uint64_t run, duration_ns;
};

typedef LIST(struct served) served_list;

struct tracker {
    const struct config *config;
    uint64_t keep_ended_ns;
    bool cadvisor;
    bool is_summarized;    /* somebody turns its window over */
    struct events *events; /* which hears of skipped runs; may be NULL */

    pthread_mutex_t lock;
    const char *boot_id;
    bool has_started; /* so a report that it notices is one that no earlier agent has counted */
    int inotify, watch;
    uint64_t complete_until; /* every report written before this wall-clock time has been noticed */
    struct ended_run *ended; /* a ring */
    size_t ended_total;
    struct window window;
    struct arena served_arena;
    served_list served; /* the live runs of the last scrape, sorted */
    uint64_t outcomes[OUTCOME_SKIPPED + 1], unreadable, patch_failures;
};

/* The first window reaches back by `window_ns`. */
void tracker_start(struct tracker *tracker, struct arena *arena, uint64_t window_ns);
void tracker_stop(struct tracker *tracker);
/* Takes in the reports that have been written since the last call. */
void tracker_update(struct tracker *tracker);
void tracker_count_patch_failure(struct tracker *tracker);

/* The exposition comes back closed. */
int tracker_scrape(struct tracker *tracker, struct arena *arena, struct exposition *exposition, struct error *error);
/* Ends the window and begins the next. See window_summary. */
const char *tracker_summarize(struct tracker *tracker, struct arena *arena, size_t top, size_t room,
                              struct error *error);
