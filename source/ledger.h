/* From readings of a container's cgroups to the totals of one run. Plain arithmetic: it reads nothing itself. */
#pragma once

#include "base/json_writer.h"
#include "base/resource.h"

struct ledger {
    struct total latest[RESOURCE_COUNT]; /* as the kernel gave it; STATUS_INVALID before the first reading */
    bool is_current[RESOURCE_COUNT];     /* it is from the latest reading */
    uint64_t baseline[RESOURCE_COUNT];   /* what was there before the run */
};

struct ledger ledger_new(void);
/* Where the reading has no value, the one before it stays, and is no longer current. */
void ledger_enter(struct ledger *ledger, const struct total reading[RESOURCE_COUNT]);
/* Makes the latest reading the run's start. */
void ledger_set_baseline(struct ledger *ledger);
/* One that is not current is incomplete, for that reason. */
void ledger_totals(const struct ledger *ledger, const char *if_outdated, struct total totals[RESOURCE_COUNT]);

/* As members of an object. The restored reasons point into `saved`. */
void ledger_save(const struct ledger *ledger, struct json_writer *writer);
struct ledger ledger_restore(const struct json *saved);
