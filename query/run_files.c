#include "query/run_files.h"

#include "analysis/formula.h"
#include "analysis/run_set.h"
#include "analysis/side_traits.h"
#include "base/file.h"
#include "base/hash_map.h"
#include "model/copy.h"
#include "query/read_ahead.h"
#include "store/codec.h"

/* A report takes about 7 KiB of memory. */
enum { MOST_HELD = 1000 };

static int each_report(const struct run_files *files, report_visitor *visit, void *context, struct error *error)
{
    SCOPED_FD dir = dir_open(AT_FDCWD, files->path);
    CLEANUP(read_ahead_close) struct read_ahead ahead = {dir, .files = files->files};

    if (dir < 0)
        return report_load_each(files->path, visit, context, error);
    for (size_t i = 0; i < files->files.count; i++) {
        SCOPED_ARENA(scratch);
        const struct report *report = read_ahead_take(&ahead, i, &scratch);

        if (report)
            visit(context, &scratch, report);
        else if (report_load_each(arena_printf(&scratch, "%s/%s", files->path, files->files.items[i]), visit, context,
                                  error) < 0)
            return -1;
    }
    return 0;
}

/* The stream. */

struct pass {
    struct run_files *files;
    report_visitor *visit;
    void *context;
    size_t reports, runs, merged;
};

static bool visit_if_first(void *context, struct arena *arena, const struct report *report)
{
    struct pass *pass = context;
    const struct run_files *files = pass->files;

    if (pass->reports++ >= files->numbers.count || files->numbers.items[pass->reports - 1] != pass->runs)
        return true;

    bool is_merged = pass->merged < files->merged.count && files->merged_numbers.items[pass->merged] == pass->runs;
    struct report run = is_merged ? files->merged.items[pass->merged++] : *report;
    pass->runs++;
    reports_add_metrics(arena, (report_list){&run, 1}, files->formulas, &(struct error){0});
    pass->visit(pass->context, arena, &run);
    return true;
}

static void visit_each(struct run_stream *stream, report_visitor *visit, void *context)
{
    struct run_files *files = (struct run_files *)stream;
    struct pass pass = {files, visit, .context = context};

    if (each_report(files, visit_if_first, &pass, &files->error) < 0)
        files->has_failed = true;
    else if (pass.reports != files->numbers.count)
        files->has_failed = fail(&files->error, "%s has changed while it was read", files->path) < 0;
}

/* The runs that a side with a stream holds. */

struct examples {
    struct collection collection;
    struct hash_map traits;
    struct arena last_arena;
    struct report last;
    bool has_last; /* and it is not among the others */
};

static bool keep_if_example(void *context, struct arena *arena, const struct report *run)
{
    struct examples *examples = context;
    const report_list *held = examples->collection.reports;
    uint64_t traits = side_traits(run, held->count ? held->items : run);
    void **slot = hash_map_slot(&examples->traits, &traits, sizeof traits);

    examples->has_last = *slot;
    *slot = examples;
    if (!examples->has_last)
        return collect_report(&examples->collection, arena, run);
    arena_free(&examples->last_arena);
    arena_adopt(&examples->last_arena, arena);
    examples->last = *run;
    return true;
}

static void examples_close(struct examples *examples)
{
    if (examples->has_last)
        collect_report(&examples->collection, NULL, &examples->last);
    arena_free(&examples->last_arena);
}

#define EXAMPLES(list, in) ((struct examples){*COLLECTION(list, 0, in), .traits = HASH_MAP(in)})

/* The first pass. */

struct opening {
    struct arena *arena;
    struct run_files *files;
    bool holds_all;
    struct run_set runs;
    struct arena all_arena;
    struct collection all;
    struct examples examples;
};

static bool take_report(void *context, struct arena *arena, const struct report *report)
{
    struct opening *opening = context;
    struct run_files *files = opening->files;
    const struct run_seen seen = run_set_add(&opening->runs, report);

    /* The rounds of `compare` are paired, and windows are scaled, which takes all of their reports. */
    if (!files->numbers.count)
        opening->holds_all |= report->side || report->is_window;
    *PUSH(opening->arena, &files->numbers) = (uint32_t)seen.number;
    if (seen.tells_more)
        *PUSH(opening->arena, &files->merged_numbers) = seen.number;
    if (opening->holds_all || files->numbers.count <= MOST_HELD)
        collect_report(&opening->all, arena, report);
    else
        arena_free(&opening->all_arena);
    return opening->holds_all || !seen.is_new || keep_if_example(&opening->examples, arena, report);
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const size_t *)a, *(const size_t *)b);
}

struct merging {
    const struct run_files *files;
    struct collection collection;
    size_t reports;
};

static bool collect_if_merged(void *context, struct arena *arena, const struct report *report)
{
    struct merging *merging = context;
    const struct run_files *files = merging->files;
    size_t number = merging->reports < files->numbers.count ? files->numbers.items[merging->reports++] : SIZE_MAX;

    if (bsearch(&number, files->merged_numbers.items, files->merged_numbers.count, sizeof number, compare_numbers))
        collect_report(&merging->collection, arena, report);
    return true;
}

/* A run with reports that differ is rare, and takes two more passes. */
static int merge_reports(struct arena *arena, struct run_files *files, struct error *error)
{
    report_list reports = {0};
    struct merging merging = {files, .collection = *COLLECTION(&reports, 0, arena)};
    size_t kept = 0;

    SORT(files->merged_numbers, compare_numbers);
    each (number, files->merged_numbers)
        if (!kept || *number != files->merged_numbers.items[kept - 1])
            files->merged_numbers.items[kept++] = *number;
    files->merged_numbers.count = kept;
    if (each_report(files, collect_if_merged, &merging, error) < 0)
        return -1;
    files->merged = reports_merge_runs(arena, reports);
    files->merged.count = MIN(files->merged.count, kept);
    files->held = (report_list){0};

    CLEANUP(examples_close) struct examples examples = EXAMPLES(&files->held, arena);
    visit_each(&files->stream, keep_if_example, &examples);
    return files->has_failed ? fail(error, "%s", files->error.message) : 0;
}

static void opening_close(struct opening *opening)
{
    run_set_free(&opening->runs);
    arena_free(&opening->all_arena);
}

struct run_files *run_files_open(struct arena *arena, const char *path, bool holds_all, struct error *error)
{
    struct run_files *files = NEW(arena, struct run_files, 1);
    CLEANUP(opening_close)
    struct opening opening = {arena, files, holds_all, .examples = EXAMPLES(&files->held, arena)};
    const strings names = sys_list(arena, NULL, "%s", path);
    report_list all = {0};

    files->path = path;
    each (name, names)
        if (ends_with(*name, ".json"))
            *PUSH(arena, &files->files) = *name;
    opening.all = *COLLECTION(&all, 0, &opening.all_arena);

    int result = each_report(files, take_report, &opening, error);
    examples_close(&opening.examples);
    if (result == 0 && !files->numbers.count)
        result = fail(error, "%s holds no reports", path);
    if (result < 0)
        return NULL;
    if (opening.holds_all || files->numbers.count <= MOST_HELD) {
        /* A run that is there twice would pass for a repeat, and make the noise seem smaller. */
        files->held = reports_merge_runs(arena, all);
        arena_adopt(arena, &opening.all_arena);
        return files;
    }
    files->stream = (struct run_stream){opening.runs.count, visit_each};
    return files->merged_numbers.count && merge_reports(arena, files, error) < 0 ? NULL : files;
}

struct side run_files_side(struct run_files *files)
{
    return (struct side){.runs = files->held, files->stream.count ? &files->stream : NULL};
}
