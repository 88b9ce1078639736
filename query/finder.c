#include "query/finder.h"

#include "base/file.h"
#include "base/log.h"
#include "query/read_ahead.h"
#include "store/codec.h"

#include <errno.h>

/* Files with foreign names must be opened to be sorted. Beyond this many, they are visited last, unsorted. */
enum { MOST_COPIES_SORTED = 2000, MOST_IDS = 3 };

void finder_close(struct run_finder *finder)
{
    each (candidates, finder->queries)
        arena_free(&(*candidates)->page.arena);
    fd_close(&finder->dir);
    arena_free(&finder->arena);
}

static bool load(struct arena *arena, const struct run_finder *finder, const char *file, struct report *report)
{
    struct error error;

    if (report_load(arena, finder->dir, file, report, &error) == 0)
        return true;
    if (error.code != ENOENT)
        log_warning("skipping %s/%s", finder->config->report_dir, error.message);
    return false;
}

struct candidates *finder_add(struct run_finder *finder, struct query query)
{
    struct candidates *candidates = NEW(&finder->arena, struct candidates, 1);

    candidates->query = query;
    candidates->page.filter = name_filter_of(&finder->arena, &query);
    *PUSH(&finder->arena, &finder->queries) = candidates;
    return candidates;
}

static int latest_first(const void *a, const void *b)
{
    return compare_starts(b, a);
}

static void read_live(struct run_finder *finder, struct candidates *candidates)
{
    struct arena *arena = &finder->arena;
    const struct query *query = &candidates->query;
    const struct live_options options = {
        {query->container, query->id_start, query_literal(query->name), query_literal(query->pod), query->run},
        query->fresh ? QUERY_KEEPER_TIMEOUT : 0,
        &finder->run_names,
        query->with_history};

    live_reports(arena, finder->config, options, &candidates->live, &(struct error){0});
    SORT(candidates->live, latest_first);
    each (report, candidates->live) {
        SCOPED_ARENA(scratch);

        *PUSH(arena, &candidates->live_names) = arena_strdup(arena, store_name(&scratch, report));
    }
    SORT(candidates->live_names, compare_strings);
}

static void add_file(void *context, const char *file, bool is_directory)
{
    struct run_finder *finder = context;
    struct store_key key;

    (void)is_directory;
    if (store_parse_name(file, &key)) {
        each (candidates, finder->queries)
            page_add(&(*candidates)->page, finder->dir, &key, NULL);
    } else if (!finder->knows_copies && ends_with(file, ".json")) {
        *PUSH(&finder->arena, &finder->copies) = arena_strdup(&finder->arena, file);
    }
}

static void name_copies(struct run_finder *finder)
{
    struct arena *arena = &finder->arena;

    for (size_t i = 0; finder->copies.count <= MOST_COPIES_SORTED && i < finder->copies.count; i++) {
        SCOPED_ARENA(scratch);
        struct report report;
        bool is_report = load(&scratch, finder, finder->copies.items[i], &report);

        *PUSH(arena, &finder->names_of_copies) = is_report ? arena_strdup(arena, store_name(&scratch, &report)) : "";
    }
}

/* Fills each page for which page_next has been called, in one pass over the store's directory. */
static int fill_pages(struct run_finder *finder, struct error *error)
{
    struct store_key key;

    if (finder->dir < 0)
        finder->dir = dir_open(AT_FDCWD, finder->config->report_dir);
    if (finder->dir < 0 ? errno != ENOENT : dir_each(finder->dir, ".", add_file, finder) < 0)
        return fail_errno(error, "%s", finder->config->report_dir);
    if (!finder->knows_copies)
        name_copies(finder);
    finder->knows_copies = true;
    each (candidates, finder->queries) {
        struct page *page = &(*candidates)->page;

        if (!page->is_filling)
            continue;
        for (size_t i = 0; i < finder->names_of_copies.count; i++)
            if (store_parse_name(finder->names_of_copies.items[i], &key))
                page_add(page, finder->dir, &key, finder->copies.items[i]);
        page_sort(page);
        page->is_filling = false;
    }
    return 0;
}

/* The live runs are listed first: one that ends in between is then in both lists, and never in neither. */
int finder_read(struct run_finder *finder, struct error *error)
{
    if (run_list(&finder->arena, finder->config->run_dir, &finder->run_names, error) < 0 && error->code != EACCES)
        return -1;
    each (candidates, finder->queries) {
        if ((*candidates)->page.size)
            continue;
        read_live(finder, *candidates);
        page_next(&(*candidates)->page);
    }
    return fill_pages(finder, error);
}

struct walk {
    struct run_finder *finder;
    struct candidates *candidates;
    const struct query *query;
    report_visitor *visit;
    void *context;
    const strings *skipped_hashes; /* files with these hashes of an id are not opened; may be NULL */
};

/* A file's name does not tell its pod, and searching its text is much quicker than parsing it. */
static bool lacks_name(const struct run_finder *finder, const char *file, const char *glob)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};
    size_t plain = glob ? strspn(glob, "abcdefghijklmnopqrstuvwxyz0123456789.-/") : 0;

    if (!plain || file_read(finder->dir, file, &contents, &(struct error){0}) < 0)
        return false;
    return !memmem(text_string(&contents), contents.length, glob, plain);
}

/* This function and the next ones return false once the visitor wants to stop. */
static bool visit_if_matching(const struct walk *walk, struct arena *arena, const struct report *report)
{
    return !query_matches(walk->query, report) || walk->visit(walk->context, arena, report);
}

static bool visit_file(const struct walk *walk, const char *file)
{
    SCOPED_ARENA(scratch);
    struct report report;

    return !load(&scratch, walk->finder, file, &report) || visit_if_matching(walk, &scratch, &report);
}

/* Prefers the stored report, if the run has ended meanwhile. */
static bool visit_live(const struct walk *walk, const struct report *live)
{
    SCOPED_ARENA(scratch);

    if (store_has(walk->finder->dir, live))
        return visit_file(walk, store_name(&scratch, live));
    if (!query_matches(walk->query, live))
        return true;

    const struct report own = report_intern(&(struct interner){.arena = &scratch}, live);
    return walk->visit(walk->context, &scratch, &own);
}

/* Whether a file need not be opened: its run has been visited as a live run, or its container is skipped. */
static bool is_skipped(const struct walk *walk, const struct store_key *key)
{
    const strings *live = &walk->candidates->live_names;

    for (size_t i = 0; walk->skipped_hashes && i < walk->skipped_hashes->count; i++)
        if (starts_with(key->id_hash, walk->skipped_hashes->items[i]))
            return true;
    return live->count && bsearch(&key->time, live->items, live->count, sizeof key->time, compare_strings);
}

static bool visit_page(const struct walk *walk)
{
    SCOPED_ARENA(scratch);
    const struct name_filter filter = name_filter_of(&scratch, walk->query);
    const char *pod = walk->query->pod ?: walk->query->workload;
    CLEANUP(read_ahead_close) struct read_ahead ahead = {.dir = walk->finder->dir};
    struct store_key key;

    each (run, walk->candidates->page.runs) {
        if (!store_parse_name(run->name, &key) || !name_filter_passes(&filter, &key) || is_skipped(walk, &key))
            continue;
        if (!run->copy && lacks_name(walk->finder, run->name, pod))
            continue;
        /* These two searches open few of the files, and decide on each only once they get to it. */
        if (!pod && !walk->skipped_hashes)
            *PUSH(&scratch, &ahead.files) = run->copy ?: run->name;
        else if (!visit_file(walk, run->copy ?: run->name))
            return false;
    }
    for (size_t i = 0; i < ahead.files.count; i++) {
        SCOPED_ARENA(own);
        const struct report *report = read_ahead_take(&ahead, i, &own);

        if (report ? !visit_if_matching(walk, &own, report) : !visit_file(walk, ahead.files.items[i]))
            return false;
    }
    return true;
}

static bool read_next_page(const struct walk *walk)
{
    struct error error;

    page_next(&walk->candidates->page);
    if (fill_pages(walk->finder, &error) == 0)
        return true;
    log_warning("the older runs are left out: %s", error.message);
    return false;
}

static void walk_all(const struct walk *walk)
{
    const struct run_finder *finder = walk->finder;
    struct page *page = &walk->candidates->page;

    each (live, walk->candidates->live)
        if (!visit_live(walk, live))
            return;
    page->has_more &= page->is_first; /* an earlier walk may have stopped at a later page */
    if (!page->is_first && !read_next_page(walk))
        return;
    do {
        if (!visit_page(walk))
            return;
    } while (page->has_more && read_next_page(walk));
    for (size_t i = finder->names_of_copies.count; i < finder->copies.count; i++)
        if (!visit_file(walk, finder->copies.items[i]))
            return;
}

void finder_visit(struct run_finder *finder, struct candidates *candidates, const struct query *query,
                  report_visitor *visit, void *context)
{
    walk_all(&(struct walk){finder, candidates, query, visit, context, NULL});
}

struct id_search {
    struct arena *arena;
    strings ids, hashes;
};

static bool note_id(void *context, struct arena *arena, const struct report *report)
{
    struct id_search *search = context;

    (void)arena;
    if (!strings_contain(search->ids, report->container.id)) {
        *PUSH(search->arena, &search->ids) = arena_strdup(search->arena, report->container.id);
        *PUSH(search->arena, &search->hashes) = store_hash(search->arena, report->container.id);
    }
    return search->ids.count < MOST_IDS;
}

strings finder_ids(struct arena *arena, struct run_finder *finder, struct candidates *candidates)
{
    struct id_search search = {.arena = arena};

    walk_all(&(struct walk){finder, candidates, &candidates->query, note_id, &search, &search.hashes});
    return search.ids;
}
