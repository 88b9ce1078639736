#include "query/load_runs.h"

#include "analysis/run_set.h"
#include "query/latest.h"
#include "query/query.h"
#include "store/codec.h"

#include <sys/stat.h>
#include <unistd.h>

/* Of a file, or of the *.json files in a directory. */
static int load_path(struct arena *arena, const char *path, report_list *reports, struct error *error)
{
    struct collection *collection = COLLECTION(reports, 0, arena);
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return report_load_each(path, collect_report, collection, error);

    strings files = sys_list(arena, NULL, "%s", path);
    each (file, files)
        if (ends_with(*file, ".json") &&
            report_load_each(arena_printf(arena, "%s/%s", path, *file), collect_report, collection, error) < 0)
            return -1;
    return 0;
}

/* A directory of sources often has the name of its container, and holds no report. */
static bool holds_reports(const char *path)
{
    SCOPED_ARENA(scratch);
    report_list reports = {0};
    struct stat status;

    if (stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        load_path(&scratch, path, &reports, &(struct error){0});
    return reports.count;
}

static int load_side(struct cli *cli, const char *reference, report_list *reports)
{
    struct report latest;
    bool exists = access(reference, F_OK) == 0, is_path = strchr(reference, '/') || ends_with(reference, ".json");
    bool may_be_in_pod = !exists && split(cli->arena, reference, "/").count == 3;

    *reports = (report_list){0};
    if ((is_path && !may_be_in_pod) || query_latest(cli->arena, &cli->config, reference, &latest, &cli->error) < 0)
        return is_path || exists ? load_path(cli->arena, reference, reports, &cli->error) : -1;
    if (holds_reports(reference))
        return fail_usage(cli, "\"%s\" may mean the reports in ./%s, or the container %s; write one of these",
                          reference, reference, latest.container.id);
    return query_repeats(cli->arena, &cli->config, &latest, reports, &cli->error);
}

/* A run that is there twice would pass for a repeat, and make the noise seem smaller. */
int load_runs(struct cli *cli, const char *reference, report_list *reports)
{
    if (load_side(cli, reference, reports) < 0)
        return -1;
    *reports = reports_merge_runs(cli->arena, *reports);
    return reports->items ? 0 : fail(&cli->error, "%s holds no reports", reference);
}
