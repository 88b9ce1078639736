#include "cli/load_runs.h"

#include "query/latest.h"
#include "query/query.h"
#include "report/codec.h"
#include "report/run_set.h"

#include <sys/stat.h>

static int load_side(struct cli *cli, const char *reference, report_list *reports)
{
    struct collection *collection = COLLECTION(reports, 0, cli->arena);
    struct report latest;
    struct stat status;
    bool exists = stat(reference, &status) == 0, is_path = strchr(reference, '/') || ends_with(reference, ".json");
    bool may_be_in_pod = !exists && split(cli->arena, reference, "/").count == 3;

    *reports = (report_list){0};
    if ((!is_path || may_be_in_pod) && query_latest(cli->arena, &cli->config, reference, &latest, &cli->error) == 0)
        return query_repeats(cli->arena, &cli->config, &latest, reports, &cli->error);
    if (!is_path && !exists)
        return -1;
    if (!(exists && S_ISDIR(status.st_mode)))
        return report_load_each(reference, collect_report, collection, &cli->error);

    strings files = sys_list(cli->arena, NULL, "%s", reference);
    each (file, files)
        if (ends_with(*file, ".json") && report_load_each(arena_printf(cli->arena, "%s/%s", reference, *file),
                                                          collect_report, collection, &cli->error) < 0)
            return -1;
    return 0;
}

/* A run that is there twice would pass for a repeat, and make the noise seem smaller. */
int load_runs(struct cli *cli, const char *reference, report_list *reports)
{
    if (load_side(cli, reference, reports) < 0)
        return -1;
    *reports = reports_merge_runs(cli->arena, *reports);
    return reports->items ? 0 : fail(&cli->error, "%s holds no reports", reference);
}
