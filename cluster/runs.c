#include "cluster/runs.h"

#include "analysis/run_set.h"
#include "analysis/window.h"
#include "query/query.h"

struct collecting {
    struct collection collection;
    const struct time_range *window; /* or NULL */
    struct run_set seen;
};

static bool keep_brief(void *context, struct arena *arena, const struct report *run)
{
    struct collecting *collecting = context;
    const struct time_range *range = collecting->window;
    struct report kept = *run;

    if (!run_set_add(&collecting->seen, run).is_new ||
        (range && report_window(arena, run, range->since, range->until, &kept, &(struct error){0}) < 0))
        return true;
    kept = report_brief(arena, &kept);
    return collect_report(&collecting->collection, arena, &kept);
}

int runs_collect(struct cli *cli, struct query query, bool as_windows, report_list *runs)
{
    struct collecting collecting = {*COLLECTION(runs, 0, cli->arena), .window = as_windows ? &query.times : NULL};

    query.with_history = as_windows;

    int result = query_each(&cli->config, &query, keep_brief, &collecting, &cli->error);
    run_set_free(&collecting.seen);
    return result;
}

static void take_line(void *collection, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct report report;

    if (report_receive(arena, from, line, &report))
        collect_report(collection, arena, &report);
}

int runs_ask(struct cli *cli, struct asking *asking, report_list *runs)
{
    struct collection collection = *COLLECTION(runs, 0, cli->arena);

    asking->visit = take_line;
    asking->context = &collection;

    int result = nodes_ask(cli, asking);
    asking->context = NULL;
    return result;
}
