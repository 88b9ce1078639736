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
    strings pods; /* of the runs that were seen */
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

static bool search_in(struct catalogue *catalogue, struct search *search, struct listing *listing)
{
    if (listing)
        catalogue_visit(catalogue, listing, &listing->query, keep_latest, search);
    return search->seen;
}

/* All that a reference may stand for. Those that it cannot are NULL. */
struct readings {
    struct listing *id, *name, *id_start, *run;
};

/* 1 if the reference starts one container's id, or else a run's; 0 if it does not; -1 if it starts several ids. */
static int search_by_prefix(struct catalogue *catalogue, struct search *search, struct readings readings,
                            struct error *error)
{
    strings ids = readings.id_start ? catalogue_ids(search->arena, catalogue, readings.id_start) : (strings){0};

    if (ids.count > 1)
        return fail(error, "\"%s\" is ambiguous: it starts the ids %s", readings.id_start->query.id_start,
                    join(search->arena, ids, ", "));
    return search_in(catalogue, search, ids.count ? readings.id_start : readings.run);
}

/* As "ls" prints them. No name is one by chance, so a tenant who chooses it must not get another's place. */
static bool looks_like_short_id(const char *reference)
{
    return strlen(reference) >= SHORT_RUN_ID && !reference[strspn(reference, "0123456789abcdef")];
}

static int search_by_reference(struct catalogue *catalogue, struct search *search, const char *reference,
                               struct error *error)
{
    struct readings readings = {catalogue_add(catalogue, (struct query){.container = reference}),
                                .name = catalogue_add(catalogue, (struct query){.name = reference})};

    if (*reference)
        readings.id_start = catalogue_add(catalogue, (struct query){.id_start = reference});
    if (strlen(reference) >= SHORTEST_RUN_ID)
        readings.run = catalogue_add(catalogue, (struct query){.run = reference});
    if (catalogue_read(catalogue, error) < 0)
        return -1;
    if (search_in(catalogue, search, readings.id))
        return 1;
    if (!looks_like_short_id(reference) && search_in(catalogue, search, readings.name))
        return 1;
    return search_by_prefix(catalogue, search, readings, error) ?: search_in(catalogue, search, readings.name);
}

/* Asks the run itself. The store is listed again only if the run has ended meanwhile. */
static void read_now(struct arena *arena, const struct catalogue *catalogue, struct report *report)
{
    const struct config *config = catalogue->config;
    const struct query same_run = {.container = report->container.id, .run = report->run_id};
    report_list found = {0};
    struct error error;

    live_reports(
        arena, config,
        (struct live_options){{.container_id = same_run.container}, QUERY_KEEPER_TIMEOUT, &catalogue->run_names},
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

struct siblings {
    struct arena *arena;
    const char *boot_id;
    report_list runs; /* the first is the one that was found */
};

static bool keep_latest_of_each_name(void *context, struct arena *arena, const struct report *report)
{
    struct siblings *siblings = context;
    struct report *known = NULL;

    /* A StatefulSet's pods take the names of those that they replace. */
    if (!same(report->container.pod.uid, siblings->runs.items->container.pod.uid))
        return true;
    each (run, siblings->runs)
        if (same(run->container.name, report->container.name))
            known = run;
    if (known && !is_later(report, known, siblings->boot_id))
        return true;
    arena_adopt(siblings->arena, arena);
    *(known ?: PUSH(siblings->arena, &siblings->runs)) = *report;
    return true;
}

/* `whole_pod` selects among the other containers of the pod that was found; with NULL they are left out. */
static struct latest conclude(struct catalogue *catalogue, const struct search *search, struct listing *whole_pod)
{
    const struct container *found = &search->latest.container;
    const char *chosen = pod_path(search->arena, found);
    struct siblings siblings = {search->arena, .boot_id = search->boot_id};
    strings others = {0};

    *PUSH(search->arena, &siblings.runs) = search->latest;
    if (whole_pod && chosen) {
        struct query query = whole_pod->query;

        query.namespace = found->pod.namespace;
        query.pod = found->pod.name;
        catalogue_visit(catalogue, whole_pod, &query, keep_latest_of_each_name, &siblings);
        SORT(siblings.runs, compare_starts);
    }
    each (run, siblings.runs)
        if (run->outcome == OUTCOME_RUNNING)
            read_now(search->arena, catalogue, run);
    each (pod, search->pods)
        if (!same(*pod, chosen))
            *PUSH(search->arena, &others) = *pod;
    return (struct latest){siblings.runs, others};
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

/* A run has the name that its container had at the start. False unless `name` has gone to a container with a run. */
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
    CLEANUP(catalogue_close) struct catalogue catalogue = CATALOGUE_OF(config);
    struct search search = {boot_id(arena), clock_ns(CLOCK_REALTIME), .arena = arena};
    struct query in_pod = {0};

    bool is_path = query_take_pod_path(arena, reference, &in_pod);
    struct listing *of_pod = is_path ? catalogue_add(&catalogue, in_pod) : NULL;
    if (is_path && catalogue_read(&catalogue, error) < 0)
        return -1;
    if (search_in(&catalogue, &search, of_pod)) {
        *latest = conclude(&catalogue, &search, in_pod.name ? NULL : of_pod);
        return 0;
    }

    int found = search_by_reference(&catalogue, &search, reference, error);
    if (found < 0)
        return -1;
    if (find_renamed(arena, config, reference, &search, latest))
        return 0;
    if (!found)
        return fail(error, "no run of a %s \"%s\" in %s; " HOW_TO_LOOK, is_path && !in_pod.name ? "pod" : "container",
                    reference, config->report_dir);
    *latest = conclude(&catalogue, &search, NULL);
    return 0;
}

int query_latest(struct arena *arena, const struct config *config, const char *reference, struct report *report,
                 struct error *error)
{
    struct latest latest;

    if (query_latest_named(arena, config, reference, &latest, error) < 0)
        return -1;
    latest_tell_choice(&latest);
    *report = latest.runs.items[latest.runs.count - 1];
    return 0;
}

int query_latest_matching(struct arena *arena, const struct config *config, const struct query *query,
                          struct latest *latest, struct error *error)
{
    CLEANUP(catalogue_close) struct catalogue catalogue = CATALOGUE_OF(config);
    struct search search = {boot_id(arena), clock_ns(CLOCK_REALTIME), .arena = arena};
    struct query unread = *query;

    unread.fresh = false; /* only those that are found are read anew */

    struct listing *listing = catalogue_add(&catalogue, unread);
    if (catalogue_read(&catalogue, error) < 0)
        return -1;
    if (!search_in(&catalogue, &search, listing))
        return fail(error, "no run in %s matches; " HOW_TO_LOOK, config->report_dir);
    *latest = conclude(&catalogue, &search, listing);
    return 0;
}

void latest_tell_choice(const struct latest *latest)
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
