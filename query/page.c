#include "query/page.h"

#include "base/clock.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Most queries want the latest few. A shelf takes in a quarter more before it drops the oldest. */
enum { FIRST_ROOM = 4096, LATER_ROOM = 131072 };

struct name_filter name_filter_of(struct arena *arena, const struct query *query)
{
    const char *name = query_literal(query->name);

    /* The runs of a series start after it has begun. Any other may have started long before, and ended since. */
    return (struct name_filter){.tag = store_tag(arena, query->id_start ?: ""),
                                .id_hash = query->container ? store_hash(arena, query->container) : "",
                                .name_hash = name ? store_hash(arena, name) : "",
                                .run = query->run ?: "",
                                .since = query->since ? store_time(arena, query->since) : "",
                                .until = query->until ? store_time(arena, query->until) : "",
                                .written_since_ns = query->series ? 0 : query->since};
}

/* This runs for each file of the store, and nearly always ends at the first character. */
static bool begins(const char *part, const char *start)
{
    return !*start || (*part == *start && starts_with(part, start));
}

bool name_filter_passes(const struct name_filter *filter, const struct store_key *key)
{
    if (!begins(key->id_hash, filter->id_hash) || !begins(key->name_hash, filter->name_hash))
        return false;
    if (!begins(key->tag, filter->tag) || !begins(key->run_id, filter->run))
        return false;
    return strncmp(key->time, filter->until, strlen(filter->until)) <= 0;
}

/* A report is written after its run has ended. */
static bool may_be_recent(const struct name_filter *filter, int dir, const char *name, const char *file)
{
    struct stat status;

    if (strcmp(name, filter->since) >= 0)
        return true;
    if (!filter->written_since_ns)
        return false;
    return fstatat(dir, file, &status, 0) < 0 || (uint64_t)(status.st_mtime + 1) * SECOND >= filter->written_since_ns;
}

static size_t capacity_of(const struct shelf *shelf)
{
    return shelf->room + shelf->room / 4;
}

static void clear(struct shelf *shelf, size_t room)
{
    arena_free(&shelf->arena);
    shelf->room = room;
    shelf->runs.items = NEW(&shelf->arena, struct stored_run, capacity_of(shelf));
    shelf->runs.count = 0;
    shelf->has_more = false;
    *shelf->floor = '\0';
}

void shelf_begin(struct shelf *shelf)
{
    clear(shelf, FIRST_ROOM);
    *shelf->ceiling = '\0';
    shelf->is_first = true;
}

void shelf_turn(struct shelf *shelf)
{
    memcpy(shelf->ceiling, shelf->floor, sizeof shelf->ceiling);
    clear(shelf, LATER_ROOM);
    shelf->is_first = false;
}

/* Of a report and its copies, the store's own file comes first. */
static int latest_first(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;

    return strcmp(b->name, a->name) ?: ORDER(a->copy != NULL, b->copy != NULL);
}

void shelf_settle(struct shelf *shelf)
{
    struct stored_run *runs = shelf->runs.items;
    size_t kept = 0;

    SORT(shelf->runs, latest_first);
    each (run, shelf->runs)
        if (!kept || !same(run->name, runs[kept - 1].name))
            runs[kept++] = *run;
    shelf->runs.count = MIN(kept, shelf->room);
    if (kept <= shelf->room)
        return;
    shelf->has_more = true;
    memcpy(shelf->floor, runs[shelf->room - 1].name, sizeof shelf->floor);
}

void shelf_offer(struct shelf *shelf, int dir, const char *name, const struct store_key *key, const char *copy)
{
    if (!name_filter_passes(&shelf->filter, key))
        return;
    if (strcmp(name, shelf->floor) < 0 || (*shelf->ceiling && strcmp(name, shelf->ceiling) >= 0))
        return;
    if (!may_be_recent(&shelf->filter, dir, name, copy ?: name))
        return;

    struct stored_run *run = &shelf->runs.items[shelf->runs.count++];
    memcpy(run->name, name, sizeof run->name);
    run->copy = copy;
    if (shelf->runs.count == capacity_of(shelf))
        shelf_settle(shelf);
}
