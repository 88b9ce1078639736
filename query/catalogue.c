#include "query/catalogue.h"

#include "base/file.h"
#include "base/log.h"
#include "store/codec.h"

#include <errno.h>

/* Copies are opened to be sorted, unless they are more than this. */
enum { MOST_COPIES_SORTED = 2000, MOST_IDS = 3 };

void catalogue_close(struct catalogue *catalogue)
{
    each (listing, catalogue->listings)
        arena_free(&(*listing)->shelf.arena);
    fd_close(&catalogue->dir);
    arena_free(&catalogue->arena);
}

static bool load(struct arena *arena, const struct catalogue *catalogue, const char *file, struct report *report)
{
    struct error error;

    if (report_load(arena, catalogue->dir, file, report, &error) == 0)
        return true;
    if (error.code != ENOENT)
        log_warning("skipping %s/%s", catalogue->config->report_dir, error.message);
    return false;
}

struct listing *catalogue_add(struct catalogue *catalogue, struct query query)
{
    struct listing *listing = NEW(&catalogue->arena, struct listing, 1);

    listing->query = query;
    listing->shelf.filter = name_filter_of(&catalogue->arena, &query);
    *PUSH(&catalogue->arena, &catalogue->listings) = listing;
    return listing;
}

static int latest_first(const void *a, const void *b)
{
    return ORDER(((const struct report *)b)->started, ((const struct report *)a)->started);
}

static void read_live(struct catalogue *catalogue, struct listing *listing)
{
    struct arena *arena = &catalogue->arena;
    const struct query *query = &listing->query;
    const struct live_options options = {
        {query->container, query->id_start, query_literal(query->name), query_literal(query->pod), query->run},
        query->fresh ? QUERY_KEEPER_TIMEOUT : 0,
        &catalogue->run_names};

    live_reports(arena, catalogue->config, options, &listing->live, &(struct error){0});
    SORT(listing->live, latest_first);
    each (report, listing->live) {
        SCOPED_ARENA(scratch);

        *PUSH(arena, &listing->live_names) = arena_strdup(arena, store_name(&scratch, report));
    }
    SORT(listing->live_names, compare_strings);
}

/* One reading of the store's directory. */
struct pass {
    struct catalogue *catalogue;
    LIST(struct shelf *) shelves;
};

static void offer(void *context, const char *file, bool is_directory)
{
    struct pass *pass = context;
    struct catalogue *catalogue = pass->catalogue;
    struct store_key key;

    (void)is_directory;
    if (store_parse_name(file, &key)) {
        each (shelf, pass->shelves)
            shelf_offer(*shelf, catalogue->dir, file, &key, NULL);
    } else if (!catalogue->knows_copies && ends_with(file, ".json")) {
        *PUSH(&catalogue->arena, &catalogue->copies) = arena_strdup(&catalogue->arena, file);
    }
}

static void name_copies(struct catalogue *catalogue)
{
    struct arena *arena = &catalogue->arena;

    for (size_t i = 0; catalogue->copies.count <= MOST_COPIES_SORTED && i < catalogue->copies.count; i++) {
        SCOPED_ARENA(scratch);
        struct report report;
        bool is_report = load(&scratch, catalogue, catalogue->copies.items[i], &report);

        *PUSH(arena, &catalogue->names_of_copies) = is_report ? arena_strdup(arena, store_name(&scratch, &report)) : "";
    }
}

static int fill_shelves(struct pass pass, struct error *error)
{
    struct catalogue *catalogue = pass.catalogue;
    struct store_key key;

    if (catalogue->dir < 0)
        catalogue->dir = dir_open(AT_FDCWD, catalogue->config->report_dir);
    if (catalogue->dir < 0 ? errno != ENOENT : dir_each(catalogue->dir, ".", offer, &pass) < 0)
        return fail_errno(error, "%s", catalogue->config->report_dir);
    if (!catalogue->knows_copies)
        name_copies(catalogue);
    catalogue->knows_copies = true;
    each (shelf, pass.shelves) {
        each (name, catalogue->names_of_copies)
            if (store_parse_name(*name, &key))
                shelf_offer(*shelf, catalogue->dir, *name, &key,
                            catalogue->copies.items[name - catalogue->names_of_copies.items]);
        shelf_settle(*shelf);
    }
    return 0;
}

/* The live runs are listed first: one that ends in between is then in both lists, and never in neither. */
int catalogue_read(struct catalogue *catalogue, struct error *error)
{
    struct pass pass = {.catalogue = catalogue};

    if (run_list(&catalogue->arena, catalogue->config->run_dir, &catalogue->run_names, error) < 0 &&
        error->code != EACCES)
        return -1;
    each (listing, catalogue->listings) {
        if ((*listing)->is_read)
            continue;
        (*listing)->is_read = true;
        read_live(catalogue, *listing);
        shelf_begin(&(*listing)->shelf);
        *PUSH(&catalogue->arena, &pass.shelves) = &(*listing)->shelf;
    }
    return fill_shelves(pass, error);
}

struct walk {
    struct catalogue *catalogue;
    struct listing *listing;
    const struct query *query;
    report_visitor *visit;
    void *context;
    /* May be NULL. Says by a file's name that it need not be opened. */
    bool (*is_unwanted)(void *context, const struct store_key *key);
};

/* A file's name does not tell its pod, and searching its text is much quicker than parsing it. */
static bool lacks_name(const struct catalogue *catalogue, const char *file, const char *glob)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};
    size_t plain = glob ? strspn(glob, "abcdefghijklmnopqrstuvwxyz0123456789.-/") : 0;

    if (!plain || file_read(catalogue->dir, file, &contents, &(struct error){0}) < 0)
        return false;
    return !memmem(text_string(&contents), contents.length, glob, plain);
}

/* Each of these returns whether to go on. */
static bool visit_file(const struct walk *walk, const char *file)
{
    SCOPED_ARENA(scratch);
    struct report report;

    if (!load(&scratch, walk->catalogue, file, &report) || !query_matches(walk->query, &report))
        return true;
    return walk->visit(walk->context, &scratch, &report);
}

/* Its report is the better, if that has been written meanwhile. */
static bool visit_live(const struct walk *walk, const struct report *live)
{
    SCOPED_ARENA(scratch);

    if (store_has(walk->catalogue->dir, live))
        return visit_file(walk, store_name(&scratch, live));
    if (!query_matches(walk->query, live))
        return true;

    const struct report own = report_intern(&(struct interner){.arena = &scratch}, live);
    return walk->visit(walk->context, &scratch, &own);
}

static bool was_live(const struct listing *listing, const char *name)
{
    const strings *names = &listing->live_names;

    return names->count && bsearch(&name, names->items, names->count, sizeof name, compare_strings);
}

static bool visit_shelf(const struct walk *walk)
{
    SCOPED_ARENA(scratch);
    const struct name_filter filter = name_filter_of(&scratch, walk->query);
    struct store_key key;

    each (run, walk->listing->shelf.runs) {
        if (!store_parse_name(run->name, &key) || !name_filter_passes(&filter, &key))
            continue;
        if (was_live(walk->listing, run->name) || (walk->is_unwanted && walk->is_unwanted(walk->context, &key)))
            continue;
        if (!run->copy && lacks_name(walk->catalogue, run->name, walk->query->pod ?: walk->query->workload))
            continue;
        if (!visit_file(walk, run->copy ?: run->name))
            return false;
    }
    return true;
}

static bool refill(const struct walk *walk, void (*empty)(struct shelf *))
{
    struct shelf *shelf = &walk->listing->shelf;
    struct error error;

    empty(shelf);
    if (fill_shelves((struct pass){walk->catalogue, {&shelf, 1}}, &error) == 0)
        return true;
    log_warning("the older runs are left out: %s", error.message);
    return false;
}

static void walk_all(const struct walk *walk)
{
    const struct catalogue *catalogue = walk->catalogue;
    const struct shelf *shelf = &walk->listing->shelf;

    each (live, walk->listing->live)
        if (!visit_live(walk, live))
            return;
    if (!shelf->is_first && !refill(walk, shelf_begin))
        return;
    do {
        if (!visit_shelf(walk))
            return;
    } while (shelf->has_more && refill(walk, shelf_turn));
    for (size_t i = catalogue->names_of_copies.count; i < catalogue->copies.count; i++)
        if (!visit_file(walk, catalogue->copies.items[i]))
            return;
}

void catalogue_visit(struct catalogue *catalogue, struct listing *listing, const struct query *query,
                     report_visitor *visit, void *context)
{
    walk_all(&(struct walk){catalogue, listing, query, visit, context, NULL});
}

struct id_search {
    struct arena *arena;
    strings ids, hashes;
};

static bool has_known_id(void *context, const struct store_key *key)
{
    const struct id_search *search = context;

    each (hash, search->hashes)
        if (starts_with(key->id_hash, *hash))
            return true;
    return false;
}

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

strings catalogue_ids(struct arena *arena, struct catalogue *catalogue, struct listing *listing)
{
    struct id_search search = {.arena = arena};

    walk_all(&(struct walk){catalogue, listing, &listing->query, note_id, &search, has_known_id});
    return search.ids;
}
