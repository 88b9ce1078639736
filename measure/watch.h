/* Counts one running container or cgroup inside this process, with no run and no hook. */
#pragma once

#include "measure/targets.h"
#include "run/meter.h"

struct watch {
    struct subject subject;
    struct plan plan;
    const char *only_cpu; /* as a report has it */
    struct meter meter;
    int pidfd; /* of the first process; or -1 */
    bool first_has_ended, has_ended;
    struct report report, earlier;
};

/* The same subject on one CPU alone. */
struct watch watch_on_cpu(struct arena *arena, const struct watch *whole, int cpu);
/* `config` is what the sources get. Even after a failure, the caller closes the watch. */
int watch_open(struct cli *cli, struct watch *watch, const struct config *config, struct source_cache *cache);
void watch_close(struct watch *watch);
/* NULL if anything is counted; else why not. */
const char *watch_refusal(const struct watch *watch);
/* Drops what has been counted so far. */
void watch_zero(struct arena *arena, struct watch *watch);
/* Whether the container has no process left, or the cgroup has been removed. */
bool watch_is_over(struct watch *watch);
