#include "query/query.h"

int query_each(const struct config *config, const struct query *query, report_visitor *visit, void *context,
               struct error *error)
{
    CLEANUP(finder_close) struct run_finder finder = FINDER_OF(config);
    struct candidates *candidates = finder_add(&finder, *query);

    if (finder_read(&finder, error) < 0)
        return -1;
    finder_visit(&finder, candidates, query, visit, context);
    return 0;
}

int query_collect(struct arena *arena, const struct config *config, const struct query *query, size_t limit,
                  report_list *reports, struct error *error)
{
    *reports = (report_list){0};
    return query_each(config, query, collect_report, COLLECTION(reports, limit, arena), error);
}

int query_repeats(struct arena *arena, const struct config *config, const struct report *report, report_list *repeats,
                  struct error *error)
{
    struct query query = {.series = report->series};

    *repeats = (report_list){0};
    /* A series is named by the time at which it began. */
    if (parse_u64(report->series, &query.times.since) && query_collect(arena, config, &query, 0, repeats, error) < 0)
        return -1;
    if (!repeats->count)
        *PUSH(arena, repeats) = *report;
    SORT(*repeats, compare_starts);
    return 0;
}
