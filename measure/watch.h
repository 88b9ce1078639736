/* Counts one running container or cgroup inside this process, with no hook and no stored run. */
#pragma once

#include "measure/intervals.h"
#include "measure/targets.h"
#include "run/meter.h"
#include "stacks/recorder.h"

/* The caller sets the first three members, and `pidfd` to -1. */
struct watch {
    struct subject subject;
    struct plan plan;
    const char *only_cpu; /* such as "CPU3", if `plan` counts on that CPU alone */
    int pidfd;            /* of the first process; or -1 */
    struct meter meter;
    bool first_has_ended, has_ended;
    struct report totals;   /* since the sources attached */
    struct report at_start; /* those totals at watch_start */
    struct intervals intervals;
    struct recorder recorder;
};

typedef LIST(struct watch) watch_list;

/* Returns an unopened watch of the same subject on one CPU alone. */
struct watch watch_on_cpu(struct arena *arena, const struct watch *whole, int cpu);
/* Attaches the sources. `config` and `cache` must outlive the watch. Call watch_close even after a failure. */
int watch_open(struct context *context, struct watch *watch, const struct config *config, struct source_cache *cache,
               bool wants_exit);
/* Why nothing is counted; NULL if anything is. */
const char *watch_refusal(const struct watch *watch);
/* Begins the report here: what has been counted since watch_open is left out. Call meter_read just before. */
void watch_start(struct arena *arena, struct watch *watch);
/* What has been counted from watch_start to the latest meter_update. It is valid until the next update. */
struct report watch_report(struct arena *arena, const struct watch *watch);
/* Whether the container has no process left, or the cgroup has been removed. */
bool watch_is_over(struct watch *watch);
/* Detaches the sources. The watch can be opened again. */
void watch_close(struct watch *watch);
