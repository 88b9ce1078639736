#include "query/catalogue.h"

#include "base/file.h"
#include "base/log.h"
#include "report/codec.h"
#include "report/store.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

/* Files that were copied in under other names are opened to be sorted, unless they are more than this. */
enum { MOST_FOREIGN_FILES = 2000 };

void catalogue_close(struct catalogue *catalogue)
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
    return strcmp(((const struct stored_run *)b)->name, ((const struct stored_run *)a)->name);
}

/* Of a report and its copies, the store's own file comes first. */
static int originals_first(const void *left, const void *right)
{
    const struct stored_run *a = left, *b = right;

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
int catalogue_open(struct catalogue *catalogue, const struct config *config, struct live_options live,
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
            *PUSH(arena, &catalogue->stored) = (struct stored_run){*file, *file};
        else if (ends_with(*file, ".json"))
            *PUSH(arena, &foreign) = *file;
    }
    each (file, foreign) {
        SCOPED_ARENA(scratch);
        struct report report;

        if (foreign.count > MOST_FOREIGN_FILES)
            *PUSH(arena, &catalogue->stored) = (struct stored_run){*file, ""};
        else if (load(&scratch, catalogue, *file, &report))
            *PUSH(arena, &catalogue->stored) = (struct stored_run){*file, store_name(arena, &report)};
    }
    SORT(catalogue->stored, originals_first);
    return 0;
}

bool query_take_pod_path(struct arena *arena, const char *reference, struct query *query)
{
    strings parts = split(arena, reference, "/");

    if (parts.count < 2 || parts.count > 3 || !same(join(arena, parts, "/"), reference))
        return false;
    query->namespace = parts.items[0];
    query->pod = parts.items[1];
    if (parts.count == 3)
        query->name = parts.items[2];
    return true;
}

static bool glob_matches(const char *pattern, const char *text)
{
    return !pattern || (text && (same(pattern, text) || fnmatch(pattern, text, 0) == 0));
}

/* As engines take names: the registry and the folders may be left out, and so may the tag. */
static bool image_matches(const char *pattern, const char *image)
{
    SCOPED_ARENA(scratch);

    if (!pattern || !image)
        return !pattern;

    /* Docker leaves out the tag that it implies. */
    const char *repository = image_repository(&scratch, image);
    const char *tails[] = {same(image, repository) ? arena_printf(&scratch, "%s:latest", image) : image, repository};
    for (size_t i = 0; i < LENGTH(tails); i++)
        for (const char *tail = tails[i]; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
            if (glob_matches(pattern, tail))
                return true;
    return false;
}

static bool digest_matches(const char *start, const char *digest)
{
    const char *colon = digest ? strchr(digest, ':') : NULL;

    return colon && starts_with(colon + 1, start);
}

static bool matches_container(const struct query *query, const struct container *container)
{
    if (query->container && !same(query->container, container->id))
        return false;
    if (query->pod_uid && container->pod.uid && !same(query->pod_uid, container->pod.uid))
        return false;
    if (query->digest && !digest_matches(query->digest, container->image_id) &&
        !digest_matches(query->digest, container->image_digest))
        return false;
    if (!glob_matches(query->pod, container->pod.name) && !glob_matches(query->pod, container->pod.podman_name))
        return false;
    return glob_matches(query->name, container->name) && image_matches(query->image, container->image) &&
           glob_matches(query->namespace, container->pod.namespace) &&
           glob_matches(query->workload, container->pod.workload);
}

bool query_matches(const struct query *query, const struct report *report)
{
    if (query->run && !starts_with(report->run_id, query->run))
        return false;
    if (query->series && !same(query->series, report->series))
        return false;
    if (report->outcome != OUTCOME_RUNNING && report->ended < query->since)
        return false;
    if (query->until && report->started > query->until)
        return false;
    each (label, query->labels)
        if (!glob_matches(label->value, label_value(report->labels, label->key)))
            return false;
    return matches_container(query, &report->container);
}

/* What a query says about the names of the files that it may match. */
struct filter {
    const char *id_hash, *name_hash, *run, *since, *until;
    uint64_t since_ns;
};

static bool may_match(const struct catalogue *catalogue, const struct filter *filter, const struct stored_run *entry)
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

/* A file's name does not tell its pod, and searching its text is much quicker than parsing it. */
static bool lacks_name(const struct catalogue *catalogue, const struct stored_run *entry, const char *glob)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};
    size_t plain = glob ? strspn(glob, "abcdefghijklmnopqrstuvwxyz0123456789.-/") : 0;

    if (!plain || entry->file != entry->name)
        return false;
    if (file_read(catalogue->dir, entry->file, &contents, &(struct error){0}) < 0)
        return false;
    return !memmem(text_string(&contents), contents.length, glob, plain);
}

static bool is_copy(const struct catalogue *catalogue, const struct stored_run *entry)
{
    return entry != catalogue->stored.items && *entry->name && same(entry->name, entry[-1].name);
}

/* Asks the list and not the disk, where a report may have come since. */
static bool is_stored(struct catalogue *catalogue, const struct report *report)
{
    const struct stored_run wanted = {.name = store_name(&catalogue->arena, report)};

    return catalogue->stored.count &&
           bsearch(&wanted, catalogue->stored.items, catalogue->stored.count, sizeof wanted, latest_entry_first);
}

void catalogue_visit(struct catalogue *catalogue, const struct query *query, report_visitor *visit, void *context)
{
    struct arena *arena = &catalogue->arena;
    const struct filter filter = {query->container ? store_hash(arena, query->container) : "",
                                  query->name && !strpbrk(query->name, "*?[\\") ? store_hash(arena, query->name) : "",
                                  query->run ?: "",
                                  store_time(arena, query->since),
                                  query->until ? store_time(arena, query->until) : "",
                                  query->since};

    each (live, catalogue->live) {
        if (!query_matches(query, &live->report) || is_stored(catalogue, &live->report))
            continue;
        if (!visit(context, &live->arena, &live->report))
            return;
    }
    each (entry, catalogue->stored) {
        SCOPED_ARENA(scratch);
        struct report report;

        if (is_copy(catalogue, entry))
            continue;
        if (!may_match(catalogue, &filter, entry) || lacks_name(catalogue, entry, query->pod ?: query->workload))
            continue;
        if (load(&scratch, catalogue, entry->file, &report) && query_matches(query, &report) &&
            !visit(context, &scratch, &report))
            return;
    }
}

strings catalogue_ids_with_prefix(struct arena *arena, const struct catalogue *catalogue, const char *prefix)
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
