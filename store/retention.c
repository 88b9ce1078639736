#include "store/retention.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "store/codec.h"
#include "store/store.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* A long run has an old name but a new file, so this many extra files are examined. */
enum { LONG_RUNS = 1024 };

struct candidate {
    const char *name;
    uint64_t written;
};
typedef LIST(struct candidate) candidate_list;

/* A lower bound on the time since the report's run ended, from the uptime. 0 if the report has no boot id. */
static uint64_t least_time_since(struct arena *arena, int dir, const char *name)
{
    struct sysinfo system;
    struct report report;
    struct error error;

    if (report_load(arena, dir, name, &report, &error) < 0 || !report.boot.id || sysinfo(&system) < 0)
        return 0;

    uint64_t uptime_ns = (uint64_t)system.uptime * SECOND;
    if (!same(report.boot.id, boot_id(arena)))
        return uptime_ns;
    return excess(uptime_ns, report.boot.started_ns + report.duration_ns);
}

/*
 * The present time, for ageing reports. A wall clock that has jumped ahead must not expire them all. So it is checked
 * against a reference: a report that is a week old (or `max_age_ns`, if less), plus the uptime since that report. A
 * wall clock more than a day ahead of the reference is ignored, until a report written under it becomes the reference.
 * Time in which the machine was off looks like a jump too.
 */
static uint64_t trusted_now(int dir, strings names, uint64_t max_age_ns)
{
    SCOPED_ARENA(scratch);
    uint64_t wall = clock_ns(CLOCK_REALTIME);
    const char *before = store_time(&scratch, excess(wall, MIN(max_age_ns, 7 * DAY))), *reference = "";
    struct stat status;

    each (name, names)
        if (strcmp(*name, before) < 0 && strcmp(*name, reference) > 0)
            reference = *name;
    if (fstatat(dir, reference, &status, 0) < 0)
        return wall;

    /* Unlike mtime, ctime cannot be set. */
    uint64_t proven = (uint64_t)status.st_ctime * SECOND + least_time_since(&scratch, dir, reference);
    return wall > proven + DAY ? proven : wall;
}

static uint64_t written_at(int dir, const char *name)
{
    struct stat status;

    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return UINT64_MAX;
    return timespec_ns(status.st_mtim);
}

static int oldest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return ORDER(a->written, b->written) ?: strcmp(a->name, b->name);
}

/* The files whose names are old enough to be surplus or expired, sorted by modification time. */
static candidate_list find_candidates(struct arena *arena, int dir, strings reports, size_t surplus, uint64_t expiry,
                                      size_t budget)
{
    const char *expiry_name = store_time(arena, expiry);
    candidate_list candidates = {0};

    if (surplus)
        SORT(reports, compare_strings);
    for (size_t i = 0; i < reports.count && candidates.count / 2 < MAX(budget, LONG_RUNS); i++) {
        bool may_be_surplus = surplus && i < 2 * surplus + LONG_RUNS;

        if (may_be_surplus || strcmp(reports.items[i], expiry_name) < 0)
            *PUSH(arena, &candidates) = (struct candidate){reports.items[i], written_at(dir, reports.items[i])};
    }
    SORT(candidates, oldest_first);
    return candidates;
}

size_t retention_apply(int dir, struct retention retention, size_t budget)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD lock = dir_open(dir, ".");
    strings names = {0}, reports = {0};
    struct store_key key;
    size_t removed = 0;

    /* Two processes at once would each remove the surplus. */
    if (flock(lock, LOCK_EX | LOCK_NB) < 0 || dir_list(&scratch, dir, ".", &names) < 0)
        return 0;
    each (name, names)
        if (store_parse_name(*name, &key))
            *PUSH(&scratch, &reports) = *name;

    uint64_t now = trusted_now(dir, reports, retention.oldest_ns ?: UINT64_MAX);
    uint64_t expiry = retention.oldest_ns ? excess(now, retention.oldest_ns) : 0;
    size_t surplus = retention.most ? excess(reports.count, retention.most) : 0;
    candidate_list candidates = find_candidates(&scratch, dir, reports, surplus, expiry, budget);

    /* A writer that was killed leaves its temporary file behind. */
    each (name, names)
        if (**name == '.' && ends_with(*name, ".json.tmp") && written_at(dir, *name) < excess(now, HOUR))
            unlinkat(dir, *name, 0);
    for (size_t i = 0; i < MIN(candidates.count, budget); i++) {
        if (i >= surplus && candidates.items[i].written >= expiry)
            break;
        removed += unlinkat(dir, candidates.items[i].name, 0) == 0;
    }
    return removed;
}

void retention_apply_sometimes(int dir, struct retention retention)
{
    /* A directory's size stands for the cost of reading it. Up to about 150 reports, every call prunes. */
    enum { BYTES_PER_CALL = 16384, MOST_REMOVALS = 5000 };
    uint64_t now = monotonic_ns(), draw = hash_bytes(HASH_SEED, &now, sizeof now) >> 16;
    struct stat status;

    if ((!retention.most && !retention.oldest_ns) || fstat(dir, &status) < 0)
        return;
    if (draw % (uint64_t)MAX(status.st_size, 1) < BYTES_PER_CALL)
        retention_apply(dir, retention, MOST_REMOVALS);
}
