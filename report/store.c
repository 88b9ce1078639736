#include "report/store.h"

#include "base/clock.h"
#include "base/file.h"

#include <ctype.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TIME_LENGTH = sizeof "20260101T000000.000000Z" - 1, HASH_LENGTH = 8, RUN_LENGTH = 16 };

int store_open(const char *path, mode_t report_mode, struct error *error)
{
    mode_t readers = report_mode & 0044;

    return dir_ensure(path, 0700 | readers | readers >> 2, error);
}

const char *store_time(struct arena *arena, uint64_t time)
{
    return join(arena, split(arena, time_format(arena, time), "-:"), "");
}

const char *store_tag(struct arena *arena, const char *id)
{
    char *tag = arena_strndup(arena, id, STORE_TAG_LENGTH);

    for (char *c = tag; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    return tag;
}

const char *store_hash(struct arena *arena, const char *text)
{
    uint64_t hash = hash_string(text);

    return arena_printf(arena, "%08x", (uint32_t)(hash ^ hash >> 32));
}

const char *store_name(struct arena *arena, const struct report *report)
{
    const char *run = report->run_id, *tag = store_tag(arena, report->container.id);

    if (strlen(run) != RUN_LENGTH || strspn(run, "0123456789abcdef") != RUN_LENGTH)
        run = arena_printf(arena, "%016llx", (unsigned long long)hash_string(run));
    return arena_printf(arena, "%s-%s%.*s-%s-%s-%s.json", store_time(arena, report->started), tag,
                        (int)(STORE_TAG_LENGTH - strlen(tag)), "____________", store_hash(arena, report->container.id),
                        store_hash(arena, report->container.name), run);
}

bool store_parse_name(const char *name, struct store_key *key)
{
    if (strlen(name) != TIME_LENGTH + STORE_TAG_LENGTH + 2 * HASH_LENGTH + RUN_LENGTH + strlen("----.json"))
        return false;
    key->time = name;
    key->tag = key->time + TIME_LENGTH + 1;
    key->id_hash = key->tag + STORE_TAG_LENGTH + 1;
    key->name_hash = key->id_hash + HASH_LENGTH + 1;
    key->run_id = key->name_hash + HASH_LENGTH + 1;
    return isdigit((unsigned char)*name) && key->tag[-2] == 'Z' && key->id_hash[-1] == '-' &&
           key->name_hash[-1] == '-' && key->run_id[-1] == '-' && same(key->run_id + RUN_LENGTH, ".json");
}

int store_save(int dir, const struct report *report, mode_t mode, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text json = {.arena = &scratch};

    report_put(&(struct json_writer){.out = &json, .line_depth = 2}, report);
    return file_replace(dir, store_name(&scratch, report), &json, (struct file_options){mode, true}, error);
}

int store_deliver(const char *path, const struct report *report, mode_t mode, struct error *error)
{
    SCOPED_FD dir = store_open(path, mode, error);

    if (dir < 0)
        return -1;
    return store_save(dir, report, mode, error) < 0 ? fail_within(error, "%s", path) : 0;
}

bool store_has(int dir, const struct report *report)
{
    SCOPED_ARENA(scratch);

    return faccessat(dir, store_name(&scratch, report), F_OK, 0) == 0;
}

static uint64_t written_at(int dir, const char *name)
{
    struct stat status;

    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return UINT64_MAX;
    return (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

struct candidate {
    const char *name;
    uint64_t written;
};

static int oldest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return ORDER(a->written, b->written) ?: strcmp(a->name, b->name);
}

size_t store_prune(int dir, struct retention retention, size_t budget)
{
    /* A run of a year has the oldest name and the newest report. So many more are looked at than have to go. */
    enum { LONG_RUNS = 1024 };
    SCOPED_ARENA(scratch);
    SCOPED_FD lock = dir_open(dir, ".");
    uint64_t now = clock_ns(CLOCK_REALTIME), expiry = retention.oldest_ns ? now - MIN(now, retention.oldest_ns) : 0;
    const char *expiry_name = store_time(&scratch, expiry);
    LIST(struct candidate) candidates = {0};
    strings names = {0}, own = {0};
    struct store_key key;
    size_t removed = 0;

    /* Two at once would each remove the surplus. */
    if (flock(lock, LOCK_EX | LOCK_NB) < 0 || dir_list(&scratch, dir, ".", &names) < 0)
        return 0;
    each (name, names) {
        if (store_parse_name(*name, &key))
            *PUSH(&scratch, &own) = *name;
        else if (**name == '.' && ends_with(*name, ".json.tmp") && written_at(dir, *name) < now - HOUR)
            unlinkat(dir, *name, 0);
    }

    size_t surplus = retention.most && own.count > retention.most ? own.count - retention.most : 0;
    if (surplus)
        SORT(own, compare_strings);
    for (size_t i = 0; i < own.count && candidates.count / 2 < MAX(budget, LONG_RUNS); i++)
        if ((surplus && i < 2 * surplus + LONG_RUNS) || strcmp(own.items[i], expiry_name) < 0)
            *PUSH(&scratch, &candidates) = (struct candidate){own.items[i], written_at(dir, own.items[i])};
    SORT(candidates, oldest_first);
    for (size_t i = 0; i < MIN(candidates.count, budget) && (i < surplus || candidates.items[i].written < expiry); i++)
        removed += unlinkat(dir, candidates.items[i].name, 0) == 0;
    return removed;
}

void store_prune_sometimes(int dir, struct retention retention)
{
    /* A directory's size stands for the cost of reading it. Up to about 150 reports, every call prunes. */
    enum { BYTES_PER_CALL = 16384, MOST_REMOVALS = 5000 };
    uint64_t now = monotonic_ns();
    struct stat status;

    if ((retention.most || retention.oldest_ns) && fstat(dir, &status) == 0 &&
        (hash_bytes(HASH_SEED, &now, sizeof now) >> 16) % (uint64_t)MAX(status.st_size, 1) < BYTES_PER_CALL)
        store_prune(dir, retention, MOST_REMOVALS);
}
