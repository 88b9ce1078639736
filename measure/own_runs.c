#include "measure/own_runs.h"

#include "base/clock.h"
#include "query/live.h"
#include "run/sweep.h"
#include "store/codec.h"
#include "store/store.h"

/* A report may be dated a little before its launch: by the clock ticks of its process, or after a step of the clock. */
#define CLOCK_ALLOWANCE (5 * SECOND)

struct own_runs own_runs_begin(struct arena *arena, struct own_hook *hook)
{
    struct own_runs runs = {arena, hook, .launched = clock_ns(CLOCK_REALTIME)};

    run_list(arena, hook->config.run_dir, &runs.earlier_names, &(struct error){0});
    SORT(runs.earlier_names, compare_strings);
    return runs;
}

static strings new_names(const struct own_runs *runs, struct arena *arena)
{
    const strings earlier = runs->earlier_names;
    strings all, names = {0};

    run_list(arena, runs->hook->config.run_dir, &all, &(struct error){0});
    each (name, all)
        if (!earlier.count || !bsearch(name, earlier.items, earlier.count, sizeof *name, compare_strings))
            *PUSH(arena, &names) = *name;
    return names;
}

static bool is_own(struct own_runs *runs, const struct report *report)
{
    if (!same(report->series, runs->hook->series) || strings_contain(runs->hook->run_ids, report->run_id))
        return false;
    runs->container_id = runs->container_id ?: arena_strdup(runs->arena, report->container.id);
    return true;
}

static report_list read_live(struct own_runs *runs, struct arena *arena, uint64_t timeout_ns)
{
    strings names = new_names(runs, arena);
    report_list all = {0}, own = {0};

    live_reports(arena, &runs->hook->config,
                 (struct live_options){{.container_id = runs->container_id}, timeout_ns, &names}, &all,
                 &(struct error){0});
    each (report, all)
        if (is_own(runs, report))
            *PUSH(arena, &own) = *report;
    return own;
}

report_list own_runs_live(struct own_runs *runs, struct arena *arena, uint64_t timeout_ns)
{
    /* The container is found first, so that no other container's keeper is disturbed. */
    if (!runs->container_id && !read_live(runs, arena, 0).count)
        return (report_list){0};
    return read_live(runs, arena, timeout_ns);
}

struct store_search {
    struct own_runs *runs;
    int store;
    const char *first_name;
    struct collection collection;
};

static void take_if_own(void *context, const char *name, bool is_directory)
{
    SCOPED_ARENA(scratch);
    struct store_search *search = context;
    struct store_key key;
    struct report report;

    if (is_directory || strcmp(name, search->first_name) < 0 || !store_parse_name(name, &key))
        return;
    if (report_load(&scratch, search->store, name, &report, &(struct error){0}) == 0 && is_own(search->runs, &report))
        collect_report(&search->collection, &scratch, &report);
}

static bool has_run(report_list reports, const char *run_id)
{
    each (report, reports)
        if (same(report->run_id, run_id))
            return true;
    return false;
}

/* run_dir is read first, since a run moves from there to the store. */
report_list own_runs_ended(struct own_runs *runs, struct arena *arena)
{
    const struct config *config = &runs->hook->config;
    report_list waiting = own_runs_live(runs, arena, 0), ended = {0};
    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);
    struct store_search search = {runs, store, store_time(runs->arena, excess(runs->launched, CLOCK_ALLOWANCE)),
                                  *COLLECTION(&ended, 0, arena)};

    dir_each(store, ".", take_if_own, &search);
    each (report, waiting)
        if (report->outcome != OUTCOME_RUNNING && !has_run(ended, report->run_id))
            *PUSH(arena, &ended) = *report;
    SORT(ended, compare_starts);
    each (report, ended)
        *PUSH(arena, &runs->hook->run_ids) = report->run_id;
    /* A keeper without Landlock cannot remove its emptied directory, and Docker sends no poststop. */
    if (runs->container_id && !waiting.count)
        sweep_unkept(config, runs->container_id, NULL, &(struct sweep){0}, &(struct error){0});
    return ended;
}
