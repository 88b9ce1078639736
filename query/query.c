#include "query/query.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "report/store.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#define KEEPER_TIMEOUT SECOND
/* Files that were copied in under other names are opened to be sorted, unless they are more than this. */
enum { MOST_FOREIGN_FILES = 2000 };
enum { MOST_RUNS_COMPARED = 200, SHORTEST_RUN_ID = 4, SHORT_RUN_ID = 8 };

struct entry {
    const char *file;
    const char *name; /* what the store would call it; "" if that is not known */
};

/* Each has an arena of its own, so that a visitor can adopt one report without the catalogue. */
struct live_run {
    struct arena arena;
    struct report report;
};

struct catalogue {
    struct arena arena;
    const char *path;
    int dir;
    LIST(struct live_run) live; /* latest first */
    LIST(struct entry) stored;  /* latest first */
};

static void catalogue_close(struct catalogue *catalogue)
{
    each (live, catalogue->live)
        arena_free(&live->arena);
    fd_close(&catalogue->dir);
    arena_free(&catalogue->arena);
}

static bool load(struct arena *arena, const struct catalogue *catalogue, const char *file, struct report *report)
{
    struct error error;

    if (report_load(arena, catalogue->dir, file, report, &error) == 0)
        return true;
    if (error.code != ENOENT)
        log_warning("skipping %s/%s", catalogue->path, error.message);
    return false;
}

static int latest_entry_first(const void *a, const void *b)
{
    return strcmp(((const struct entry *)b)->name, ((const struct entry *)a)->name);
}

/* Of a report and its copies, the store's own file comes first. */
static int originals_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return latest_entry_first(a, b) ?: ORDER(b->file == b->name, a->file == a->name);
}

static int latest_live_run_first(const void *a, const void *b)
{
    return ORDER(((const struct live_run *)b)->report.started, ((const struct live_run *)a)->report.started);
}

static bool add_live_run(void *context, struct arena *arena, const struct report *report)
{
    struct catalogue *catalogue = context;
    struct live_run *live = PUSH(&catalogue->arena, &catalogue->live);

    arena_adopt(&live->arena, arena);
    live->report = *report;
    return true;
}

/* The live runs are listed first: one that ends in between is then in both lists, and never in neither. */
static int catalogue_open(struct catalogue *catalogue, const struct config *config, struct live_options live,
                          struct error *error)
{
    struct arena *arena = &catalogue->arena;
    strings files = {0}, foreign = {0};
    struct store_key key;

    *catalogue = (struct catalogue){.path = config->report_dir, .dir = -1};
    if (live_each(config, live, add_live_run, catalogue, error) < 0 && error->code != EACCES)
        return -1;
    SORT(catalogue->live, latest_live_run_first);
    catalogue->dir = dir_open(AT_FDCWD, config->report_dir);
    if (catalogue->dir < 0 ? errno != ENOENT : dir_list(arena, catalogue->dir, ".", &files) < 0)
        return fail_errno(error, "%s", config->report_dir);
    each (file, files) {
        if (store_parse_name(*file, &key))
            *PUSH(arena, &catalogue->stored) = (struct entry){*file, *file};
        else if (ends_with(*file, ".json"))
            *PUSH(arena, &foreign) = *file;
    }
    each (file, foreign) {
        SCOPED_ARENA(scratch);
        struct report report;

        if (foreign.count > MOST_FOREIGN_FILES)
            *PUSH(arena, &catalogue->stored) = (struct entry){*file, ""};
        else if (load(&scratch, catalogue, *file, &report))
            *PUSH(arena, &catalogue->stored) = (struct entry){*file, store_name(arena, &report)};
    }
    SORT(catalogue->stored, originals_first);
    return 0;
}

static bool glob_matches(const char *pattern, const char *text)
{
    return !pattern || (text && (same(pattern, text) || fnmatch(pattern, text, 0) == 0));
}

static bool matches(const struct query *query, const struct report *report)
{
    const struct container *container = &report->container;

    return (!query->container || same(query->container, container->id)) &&
           (!query->run || starts_with(report->run_id, query->run)) && glob_matches(query->name, container->name) &&
           glob_matches(query->image, container->image) && glob_matches(query->namespace, container->pod.namespace) &&
           glob_matches(query->pod, container->pod.name) && (!query->series || same(query->series, report->series)) &&
           (report->ended >= query->since || report->outcome == OUTCOME_RUNNING) &&
           (!query->until || report->started <= query->until);
}

/* What a query says about the names of the files that it may match. */
struct filter {
    const char *id_hash, *name_hash, *run, *since, *until;
    uint64_t since_ns;
};

static bool may_match(const struct catalogue *catalogue, const struct filter *filter, const struct entry *entry)
{
    struct store_key key;
    struct stat status;

    if (!store_parse_name(entry->name, &key))
        return true;
    if (!starts_with(key.id_hash, filter->id_hash) || !starts_with(key.name_hash, filter->name_hash) ||
        !starts_with(key.run_id, filter->run) || strncmp(key.time, filter->until, strlen(filter->until)) > 0)
        return false;
    /* A report is written after its run has ended. */
    return strcmp(key.time, filter->since) >= 0 || fstatat(catalogue->dir, entry->file, &status, 0) < 0 ||
           (uint64_t)(status.st_mtime + 1) * SECOND >= filter->since_ns;
}

static bool is_copy(const struct catalogue *catalogue, const struct entry *entry)
{
    return entry != catalogue->stored.items && *entry->name && same(entry->name, entry[-1].name);
}

/* Asks the list and not the disk, where a report may have come since. */
static bool is_stored(struct catalogue *catalogue, const struct report *report)
{
    const struct entry wanted = {.name = store_name(&catalogue->arena, report)};

    return catalogue->stored.count &&
           bsearch(&wanted, catalogue->stored.items, catalogue->stored.count, sizeof wanted, latest_entry_first);
}

static void visit_all(struct catalogue *catalogue, const struct query *query, report_visitor *visit, void *context)
{
    struct arena *arena = &catalogue->arena;
    const struct filter filter = {query->container ? store_hash(arena, query->container) : "",
                                  query->name && !strpbrk(query->name, "*?[\\") ? store_hash(arena, query->name) : "",
                                  query->run ?: "",
                                  store_time(arena, query->since),
                                  query->until ? store_time(arena, query->until) : "",
                                  query->since};

    each (live, catalogue->live) {
        if (!matches(query, &live->report) || is_stored(catalogue, &live->report))
            continue;
        if (!visit(context, &live->arena, &live->report))
            return;
    }
    each (entry, catalogue->stored) {
        SCOPED_ARENA(scratch);
        struct report report;

        if (is_copy(catalogue, entry))
            continue;
        if (may_match(catalogue, &filter, entry) && load(&scratch, catalogue, entry->file, &report) &&
            matches(query, &report) && !visit(context, &scratch, &report))
            return;
    }
}

int query_each(const struct config *config, const struct query *query, report_visitor *visit, void *context,
               struct error *error)
{
    CLEANUP(catalogue_close) struct catalogue catalogue = {.dir = -1};

    if (catalogue_open(&catalogue, config, (struct live_options){query->container, query->fresh ? KEEPER_TIMEOUT : 0},
                       error) < 0)
        return -1;
    visit_all(&catalogue, query, visit, context);
    return 0;
}

int query_collect(struct arena *arena, const struct config *config, const struct query *query, size_t limit,
                  report_list *reports, struct error *error)
{
    *reports = (report_list){0};
    return query_each(config, query, collect_report, &(struct collection){arena, reports, limit}, error);
}

/* Up to three different ids that start with the prefix. */
static strings ids_with_prefix(struct arena *arena, const struct catalogue *catalogue, const char *prefix)
{
    const char *tag = store_tag(arena, prefix);
    strings ids = {0}, seen = {0};
    struct store_key key;

    each (live, catalogue->live) {
        const char *id = live->report.container.id;

        if (starts_with(id, prefix) && !strings_contain(ids, id) && ids.count < 3)
            *PUSH(arena, &ids) = arena_strdup(arena, id);
    }
    each (entry, catalogue->stored) {
        SCOPED_ARENA(scratch);
        bool known = store_parse_name(entry->name, &key);
        struct report report;

        if (ids.count == 3 ||
            (known && (!starts_with(key.tag, tag) || strings_contain(seen, arena_strndup(&scratch, key.id_hash, 8)))))
            continue;
        if (load(&scratch, catalogue, entry->file, &report) && starts_with(report.container.id, prefix) &&
            !strings_contain(ids, report.container.id)) {
            *PUSH(arena, &ids) = arena_strdup(arena, report.container.id);
            *PUSH(arena, &seen) = store_hash(arena, report.container.id);
        }
    }
    return ids;
}

struct search {
    const char *boot_id; /* the present one */
    uint64_t now;
    struct arena *arena; /* of `latest` */
    struct report latest;
    size_t seen, seen_from_the_past;
};

/* The wall clock may have been set back between two runs. The clock of one boot is never, and no boot follows this one.
 */
static bool is_later(const struct report *a, const struct report *b, const char *present_boot)
{
    if (!a->boot.id || !b->boot.id)
        return a->started > b->started;
    if (same(a->boot.id, b->boot.id))
        return a->boot.started_ns > b->boot.started_ns;
    if (same(a->host.name, b->host.name) && (same(a->boot.id, present_boot) || same(b->boot.id, present_boot)))
        return same(a->boot.id, present_boot);
    return a->started > b->started;
}

/* Files are sorted by the wall clock, so the latest run is among the first of them, and need not be the very first. */
static bool keep_latest(void *context, struct arena *arena, const struct report *report)
{
    struct search *search = context;

    if (!search->seen++ || is_later(report, &search->latest, search->boot_id)) {
        arena_adopt(search->arena, arena);
        search->latest = *report;
    }
    search->seen_from_the_past += report->outcome != OUTCOME_RUNNING && report->started <= search->now;
    return search->seen_from_the_past < MOST_RUNS_COMPARED;
}

static bool search_for(struct catalogue *catalogue, struct search *search, struct query query)
{
    visit_all(catalogue, &query, keep_latest, search);
    return search->seen;
}

/* 1 if the reference starts one container's id, or else a run's; 0 if it does not; -1 if it starts several ids. */
static int search_by_prefix(struct catalogue *catalogue, struct search *search, const char *reference,
                            struct error *error)
{
    strings ids = *reference ? ids_with_prefix(search->arena, catalogue, reference) : (strings){0};

    if (ids.count > 1)
        return fail(error, "\"%s\" is ambiguous: it starts the ids %s", reference, join(search->arena, ids, ", "));
    if (ids.count)
        return search_for(catalogue, search, (struct query){.container = ids.items[0]});
    return strlen(reference) >= SHORTEST_RUN_ID && search_for(catalogue, search, (struct query){.run = reference});
}

/* As "ls" prints them. No name is one by chance, so a tenant who chooses it must not get another's place. */
static bool looks_like_short_id(const char *reference)
{
    return strlen(reference) >= SHORT_RUN_ID && !reference[strspn(reference, "0123456789abcdef")];
}

static int search_by_reference(struct catalogue *catalogue, struct search *search, const char *reference,
                               struct error *error)
{
    const struct query by_name = {.name = reference};

    if (search_for(catalogue, search, (struct query){.container = reference}))
        return 1;
    if (!looks_like_short_id(reference) && search_for(catalogue, search, by_name))
        return 1;

    int found = search_by_prefix(catalogue, search, reference, error);
    return found ?: search_for(catalogue, search, by_name);
}

/* Asks the run itself. The store is listed again only if the run has ended meanwhile. */
static void read_now(struct arena *arena, const struct config *config, struct report *report)
{
    const struct query same_run = {.container = report->container.id, .run = report->run_id};
    report_list found = {0};
    struct error error;

    live_reports(arena, config, (struct live_options){same_run.container, KEEPER_TIMEOUT}, &found, &error);
    each (live, found) {
        if (matches(&same_run, live) && live->outcome == OUTCOME_RUNNING) {
            *report = *live;
            return;
        }
    }
    if (query_collect(arena, config, &same_run, 1, &found, &error) == 0 && found.count)
        *report = found.items[0];
}

int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error)
{
    CLEANUP(catalogue_close) struct catalogue catalogue = {.dir = -1};
    struct search search = {boot_id(arena), clock_ns(CLOCK_REALTIME), .arena = arena};

    if (catalogue_open(&catalogue, config, (struct live_options){0}, error) < 0)
        return -1;

    int found = search_by_reference(&catalogue, &search, reference, error);
    if (found < 0)
        return -1;
    if (!found)
        return fail(error,
                    "no run of a container \"%s\" in %s; \"oci-perf ls\" lists the runs, and \"oci-perf doctor\" "
                    "says why one is missing",
                    reference, config->report_dir);
    *report = search.latest;
    if (report->outcome == OUTCOME_RUNNING)
        read_now(arena, config, report);
    return 0;
}
