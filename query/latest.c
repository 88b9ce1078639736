#include "query/latest.h"

#include "base/process.h"
#include "query/query.h"

enum { MOST_RUNS_COMPARED = 200, SHORTEST_RUN_ID = 4, SHORT_RUN_ID = 8 };

struct search {
    const char *boot_id; /* the present one */
    uint64_t now;
    struct arena *arena; /* of `latest` */
    struct report latest;
    size_t seen, seen_from_the_past;
};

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

    if (!search->seen++ || is_later(report, &search->latest, search->boot_id)) {
        arena_adopt(search->arena, arena);
        search->latest = *report;
    }
    search->seen_from_the_past += report->outcome != OUTCOME_RUNNING && report->started <= search->now;
    return search->seen_from_the_past < MOST_RUNS_COMPARED;
}

static bool search_for(struct catalogue *catalogue, struct search *search, struct query query)
{
    catalogue_visit(catalogue, &query, keep_latest, search);
    return search->seen;
}

/* 1 if the reference starts one container's id, or else a run's; 0 if it does not; -1 if it starts several ids. */
static int search_by_prefix(struct catalogue *catalogue, struct search *search, const char *reference,
                            struct error *error)
{
    strings ids = *reference ? catalogue_ids_with_prefix(search->arena, catalogue, reference) : (strings){0};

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

    live_reports(arena, config, (struct live_options){same_run.container, QUERY_KEEPER_TIMEOUT}, &found, &error);
    each (live, found) {
        if (same(live->run_id, report->run_id) && live->outcome == OUTCOME_RUNNING) {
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
