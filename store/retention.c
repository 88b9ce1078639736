#include "store/retention.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/store.h"
#include "store/store_clock.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A run of a year has the oldest name and the newest report. So many more are looked at than have to go. */
enum { LONG_RUNS = 1024 };

struct candidate {
    const char *name;
    uint64_t written;
};
typedef LIST(struct candidate) candidate_list;

static uint64_t written_at(int dir, const char *name)
{
    struct stat status;

    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return UINT64_MAX;
    return timespec_ns(status.st_mtim);
}

static void remove_abandoned_temporaries(int dir, strings names, uint64_t now)
{
    each (name, names)
        if (**name == '.' && ends_with(*name, ".json.tmp") && written_at(dir, *name) < now - MIN(now, HOUR))
            unlinkat(dir, *name, 0);
}

static int oldest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return ORDER(a->written, b->written) ?: strcmp(a->name, b->name);
}

/* Those whose names are old enough for them to be among the surplus, or expired; the oldest written first. */
static candidate_list find_candidates(struct arena *arena, int dir, strings own, size_t surplus, uint64_t expiry,
                                      size_t budget)
{
    const char *expiry_name = store_time(arena, expiry);
    candidate_list candidates = {0};

    if (surplus)
        SORT(own, compare_strings);
    for (size_t i = 0; i < own.count && candidates.count / 2 < MAX(budget, LONG_RUNS); i++) {
        bool may_be_surplus = surplus && i < 2 * surplus + LONG_RUNS;

        if (may_be_surplus || strcmp(own.items[i], expiry_name) < 0)
            *PUSH(arena, &candidates) = (struct candidate){own.items[i], written_at(dir, own.items[i])};
    }
    SORT(candidates, oldest_first);
    return candidates;
}

size_t retention_apply(int dir, struct retention retention, size_t budget)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD lock = dir_open(dir, ".");
    strings names = {0}, own = {0};
    struct store_key key;
    size_t removed = 0;

    /* Two at once would each remove the surplus. */
    if (flock(lock, LOCK_EX | LOCK_NB) < 0 || dir_list(&scratch, dir, ".", &names) < 0)
        return 0;
    each (name, names)
        if (store_parse_name(*name, &key))
            *PUSH(&scratch, &own) = *name;

    uint64_t now = store_clock_now(dir, own, retention.oldest_ns ?: UINT64_MAX);
    uint64_t expiry = retention.oldest_ns ? now - MIN(now, retention.oldest_ns) : 0;
    size_t surplus = retention.most && own.count > retention.most ? own.count - retention.most : 0;
    candidate_list candidates = find_candidates(&scratch, dir, own, surplus, expiry, budget);

    remove_abandoned_temporaries(dir, names, now);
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
    uint64_t now = monotonic_ns(), lot = hash_bytes(HASH_SEED, &now, sizeof now) >> 16;
    struct stat status;

    if ((!retention.most && !retention.oldest_ns) || fstat(dir, &status) < 0)
        return;
    if (lot % (uint64_t)MAX(status.st_size, 1) < BYTES_PER_CALL)
        retention_apply(dir, retention, MOST_REMOVALS);
}
