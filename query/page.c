#include "query/page.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* Most queries want only the latest runs. A page collects a quarter more than its size before it drops the oldest. */
enum { FIRST_SIZE = 4096, LATER_SIZE = 131072 };
#define CAPACITY(page) ((page)->size + (page)->size / 4)

struct name_filter name_filter_of(struct arena *arena, const struct query *query)
{
    const char *name = query_literal(query->name);

    /* The runs of a series start after it has begun. Any other may have started long before, and ended since. */
    return (struct name_filter){.tag = store_tag(arena, query->id_start ?: ""),
                                .id_hash = query->container ? store_hash(arena, query->container) : "",
                                .name_hash = name ? store_hash(arena, name) : "",
                                .run = query->run ?: "",
                                .since = query->times.since ? store_time(arena, query->times.since) : "",
                                .until = query->times.until ? store_time(arena, query->times.until) : "",
                                .written_since_ns = query->series ? 0 : query->times.since};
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

/* Whether the run may have ended after `since`. A report's file is written after the end of its run. */
static bool may_be_recent(const struct name_filter *filter, int dir, const char *name, const char *file)
{
    struct stat status;

    if (strcmp(name, filter->since) >= 0)
        return true;
    if (!filter->written_since_ns)
        return false;
    return fstatat(dir, file, &status, 0) < 0 || (uint64_t)(status.st_mtime + 1) * SECOND >= filter->written_since_ns;
}

void page_next(struct page *page)
{
    page->is_first = !page->has_more;
    page->size = page->is_first ? FIRST_SIZE : LATER_SIZE;
    snprintf(page->ceiling, sizeof page->ceiling, "%s", page->is_first ? "" : page->floor);
    *page->floor = '\0';
    page->has_more = false;
    page->is_filling = true;
    arena_free(&page->arena);
    page->runs.items = NEW(&page->arena, struct stored_run, CAPACITY(page));
    page->runs.count = 0;
}

/* Of a report and its copies, the store's own file comes first. */
static int latest_first(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;

    return strcmp(b->name, a->name) ?: ORDER(a->copy != NULL, b->copy != NULL);
}

void page_sort(struct page *page)
{
    struct stored_run *runs = page->runs.items;
    size_t kept = 0;

    SORT(page->runs, latest_first);
    each (run, page->runs)
        if (!kept || !same(run->name, runs[kept - 1].name))
            runs[kept++] = *run;
    page->runs.count = MIN(kept, page->size);
    if (kept <= page->size)
        return;
    page->has_more = true;
    memcpy(page->floor, runs[page->size - 1].name, sizeof page->floor);
}

void page_add(struct page *page, int dir, const struct store_key *key, const char *copy)
{
    const char *name = key->time;

    if (!page->is_filling || !name_filter_passes(&page->filter, key))
        return;
    if (strcmp(name, page->floor) < 0 || (*page->ceiling && strcmp(name, page->ceiling) >= 0))
        return;
    if (!may_be_recent(&page->filter, dir, name, copy ?: name))
        return;

    struct stored_run *run = &page->runs.items[page->runs.count++];
    memcpy(run->name, name, sizeof run->name);
    run->copy = copy;
    if (page->runs.count == CAPACITY(page))
        page_sort(page);
}
