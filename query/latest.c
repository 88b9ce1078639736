#include "query/latest.h"

#include "base/log.h"
#include "base/process.h"
#include "engine/podman_store.h"
#include "engine/running.h"
#include "query/query.h"

enum { MOST_RUNS_COMPARED = 200, SHORTEST_RUN_ID = 4, SHORT_RUN_ID = 8, MOST_PODS_NAMED = 10 };

#define HOW_TO_LOOK "\"oci-perf ls\" lists the runs, and \"oci-perf doctor\" says why one is missing"

struct search {
    const char *boot_id; /* the present one */
    uint64_t now;
    struct arena *arena; /* of `latest` */
    struct report latest;
    size_t seen, seen_from_the_past;
    report_list runs; /* `latest`, and then the latest runs of the other containers in its pod */
    strings pods;     /* of the runs that were seen */
};

/* NULL outside a pod. */
static const char *pod_path(struct arena *arena, const struct container *container)
{
    if (!container->pod.name || !container->pod.namespace)
        return NULL;
    return arena_printf(arena, "%s/%s", container->pod.namespace, container->pod.name);
}

/* The wall clock may have been set back between two runs. A boot's own clock never is, and this boot is the last. */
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
    const char *pod = pod_path(arena, &report->container);

    if (pod && !strings_contain(search->pods, pod))
        *PUSH(search->arena, &search->pods) = arena_strdup(search->arena, pod);
    if (!search->seen++ || is_later(report, &search->latest, search->boot_id)) {
        arena_adopt(search->arena, arena);
        search->latest = *report;
    }
    search->seen_from_the_past += report->outcome != OUTCOME_RUNNING && report->started <= search->now;
    return search->seen_from_the_past < MOST_RUNS_COMPARED;
}

static bool search_in(struct run_finder *finder, struct search *search, struct candidates *candidates)
{
    if (candidates)
        finder_visit(finder, candidates, &candidates->query, keep_latest, search);
    return search->seen;
}

/* Whether the text has the form of the ids that "ls" prints. A tenant must not capture an id by using it as a name. */
static bool looks_like_short_id(const char *reference)
{
    return strlen(reference) >= SHORT_RUN_ID && !reference[strspn(reference, "0123456789abcdef")];
}

/* Returns 1 if a run was found, 0 if none was, and -1 for an error, such as a prefix of several containers' ids. */
static int search_by_reference(struct run_finder *finder, struct search *search, const char *reference,
                               struct error *error)
{
    struct candidates *by_id = finder_add(finder, (struct query){.container = reference});
    struct candidates *by_name = finder_add(finder, (struct query){.name = reference});
    struct candidates *by_prefix = *reference ? finder_add(finder, (struct query){.id_start = reference}) : NULL;
    struct candidates *by_run =
        strlen(reference) >= SHORTEST_RUN_ID ? finder_add(finder, (struct query){.run = reference}) : NULL;

    if (finder_read(finder, error) < 0)
        return -1;
    if (search_in(finder, search, by_id) || (!looks_like_short_id(reference) && search_in(finder, search, by_name)))
        return 1;

    strings ids = by_prefix ? finder_ids(search->arena, finder, by_prefix) : (strings){0};
    if (ids.count > 1)
        return fail(error, "\"%s\" is ambiguous: it starts the ids %s", reference, join(search->arena, ids, ", "));
    return search_in(finder, search, ids.count ? by_prefix : by_run) || search_in(finder, search, by_name);
}

/* Takes a new reading of a live run. The store is listed again only if the run has ended meanwhile. */
static void read_now(struct arena *arena, const struct run_finder *finder, struct report *report)
{
    const struct config *config = finder->config;
    const struct query same_run = {.container = report->container.id, .run = report->run_id};
    report_list found = {0};
    struct error error;

    live_reports(
        arena, config,
        (struct live_options){{.container_id = same_run.container}, QUERY_KEEPER_TIMEOUT, &finder->run_names, true},
        &found, &error);
    each (live, found) {
        if (same(live->run_id, report->run_id) && live->outcome == OUTCOME_RUNNING) {
            *report = *live;
            return;
        }
    }
    if (query_collect(arena, config, &same_run, 1, &found, &error) == 0 && found.count)
        *report = found.items[0];
}

static bool keep_latest_of_each_name(void *context, struct arena *arena, const struct report *report)
{
    struct search *search = context;
    struct report *known = NULL;

    /* A StatefulSet's pods take the names of those that they replace. */
    if (!same(report->container.pod.uid, search->runs.items->container.pod.uid))
        return true;
    each (run, search->runs)
        if (same(run->container.name, report->container.name))
            known = run;
    if (known && !is_later(report, known, search->boot_id))
        return true;
    arena_adopt(search->arena, arena);
    *(known ?: PUSH(search->arena, &search->runs)) = *report;
    return true;
}

/* `whole_pod` selects among the other containers of the pod that was found; with NULL they are left out. */
static struct latest make_result(struct run_finder *finder, struct search *search, struct candidates *whole_pod)
{
    const struct container *found = &search->latest.container;
    const char *chosen = pod_path(search->arena, found);
    strings others = {0};

    *PUSH(search->arena, &search->runs) = search->latest;
    if (whole_pod && chosen) {
        struct query query = whole_pod->query;

        query.namespace = found->pod.namespace;
        query.pod = found->pod.name;
        finder_visit(finder, whole_pod, &query, keep_latest_of_each_name, search);
        SORT(search->runs, compare_starts);
    }
    each (run, search->runs)
        if (run->outcome == OUTCOME_RUNNING)
            read_now(search->arena, finder, run);
    each (pod, search->pods)
        if (!same(*pod, chosen))
            *PUSH(search->arena, &others) = *pod;
    return (struct latest){search->runs, others};
}

/* The id of the container to which its engine gives that name now; or NULL. */
static const char *id_by_present_name(struct arena *arena, const char *name)
{
    SCOPED_ARENA(scratch);
    running_list running = running_containers(&scratch);

    each (container, running)
        if (!container->identity.container.pod.namespace && same(container->identity.container.name, name))
            return arena_strdup(arena, container->state.id);
    return podman_find_id(arena, name);
}

/*
 * A run keeps the name that its container had at the start. Returns true if `name` has since gone to another container
 * that has a run, and then sets `latest`.
 */
static bool find_renamed(struct arena *arena, const struct config *config, const char *name, const struct search *found,
                         struct latest *latest)
{
    const struct report *by_name = &found->latest;

    if (found->seen && (by_name->outcome == OUTCOME_RUNNING || !same(by_name->container.name, name)))
        return false;

    const struct query query = {.container = id_by_present_name(arena, name)};
    if (!query.container || same(query.container, by_name->container.id) ||
        query_latest_matching(arena, config, &query, latest, &(struct error){0}) < 0)
        return false;
    latest->runs.items->container.name = name;
    return true;
}

int query_latest_named(struct arena *arena, const struct config *config, const char *reference, struct latest *latest,
                       struct error *error)
{
    CLEANUP(finder_close) struct run_finder finder = FINDER_OF(config);
    struct search search = {boot_id(arena), clock_ns(CLOCK_REALTIME), .arena = arena};
    struct query in_pod = {0};

    bool is_path = query_take_pod_path(arena, reference, &in_pod);
    struct candidates *of_pod = is_path ? finder_add(&finder, in_pod) : NULL;
    if (is_path && finder_read(&finder, error) < 0)
        return -1;
    if (search_in(&finder, &search, of_pod)) {
        *latest = make_result(&finder, &search, in_pod.name ? NULL : of_pod);
        return 0;
    }

    int found = search_by_reference(&finder, &search, reference, error);
    if (found < 0)
        return -1;
    if (find_renamed(arena, config, reference, &search, latest))
        return 0;
    if (!found)
        return fail(error, "no run of a %s \"%s\" in %s; " HOW_TO_LOOK, is_path && !in_pod.name ? "pod" : "container",
                    reference, config->report_dir);
    *latest = make_result(&finder, &search, NULL);
    return 0;
}

int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error)
{
    struct latest latest;

    if (query_latest_named(arena, config, reference, &latest, error) < 0)
        return -1;
    latest_log_choice(&latest);
    *report = latest.runs.items[latest.runs.count - 1];
    return 0;
}

int query_narrow_to(struct arena *arena, const struct config *config, const char *reference, struct query *query,
                    struct error *error)
{
    struct latest latest;

    if (query_latest_named(arena, config, reference, &latest, error) < 0)
        return -1;

    const struct container *found = &latest.runs.items->container;
    if (same(found->name, reference))
        query->name = found->name;
    else if (same(found->id, reference) || !query_take_pod_path(arena, reference, query))
        query->container = found->id;
    return 0;
}

int query_latest_matching(struct arena *arena, const struct config *config, const struct query *query,
                          struct latest *latest, struct error *error)
{
    CLEANUP(finder_close) struct run_finder finder = FINDER_OF(config);
    struct search search = {boot_id(arena), clock_ns(CLOCK_REALTIME), .arena = arena};
    struct candidates *candidates = finder_add(&finder, *query);

    candidates->query.fresh = false; /* only the runs that are found are read anew */
    if (finder_read(&finder, error) < 0)
        return -1;
    if (!search_in(&finder, &search, candidates))
        return fail(error, "no run in %s matches; " HOW_TO_LOOK, config->report_dir);
    *latest = make_result(&finder, &search, candidates);
    return 0;
}

void latest_log_choice(const struct latest *latest)
{
    SCOPED_ARENA(scratch);
    const char *chosen = pod_path(&scratch, &latest->runs.items->container);
    strings named = {latest->other_pods.items, MIN(latest->other_pods.count, MOST_PODS_NAMED)};
    size_t rest = latest->other_pods.count - named.count;

    if (named.count)
        log_notice("chose the latest, %s%s; also fitting: %s%s", chosen ? "in pod " : "which is in no pod",
                   chosen ?: "", join(&scratch, named, ", "),
                   rest ? arena_printf(&scratch, ", and %zu more", rest) : "");
}
