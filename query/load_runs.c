#include "query/load_runs.h"

#include "analysis/run_set.h"
#include "analysis/window.h"
#include "query/latest.h"
#include "query/query.h"
#include "query/run_files.h"
#include "query/windows.h"

#include <sys/stat.h>
#include <unistd.h>

/* A directory of sources often has the name of its container, and holds no report. */
static bool holds_reports(const char *path)
{
    SCOPED_ARENA(scratch);
    struct stat status;

    return stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
           run_files_open(&scratch, path, false, &(struct error){0});
}

int load_runs_of_path(struct arena *arena, const char *path, report_list *reports, struct error *error)
{
    const struct run_files *files = run_files_open(arena, path, true, error);

    *reports = files ? files->held : (report_list){0};
    return files ? 0 : -1;
}

static bool looks_like_path(const char *reference)
{
    return strchr(reference, '/') || ends_with(reference, ".json");
}

bool reference_is_path(struct arena *arena, const struct config *config, const char *reference)
{
    struct report latest;

    return access(reference, F_OK) == 0 &&
           (looks_like_path(reference) || query_latest(arena, config, reference, &latest, &(struct error){0}) < 0);
}

static int load_whole_runs(struct arena *arena, const struct config *config, const char *reference,
                           report_list *reports, struct error *error)
{
    struct report latest;
    bool exists = access(reference, F_OK) == 0, is_path = looks_like_path(reference);
    bool may_be_in_pod = !exists && split(arena, reference, "/").count == 3;

    *reports = (report_list){0};
    if ((is_path && !may_be_in_pod) || query_latest(arena, config, reference, &latest, error) < 0)
        return is_path || exists ? load_runs_of_path(arena, reference, reports, error) : -1;
    if (holds_reports(reference))
        return fail_as_usage(error, "\"%s\" may mean the reports in ./%s, or the container %s; write one of these",
                             reference, reference, latest.container.id);
    if (query_repeats(arena, config, &latest, reports, error) < 0)
        return -1;
    *reports = reports_merge_runs(arena, *reports);
    return 0;
}

int load_runs(struct arena *arena, const struct config *config, const char *reference, report_list *reports,
              struct error *error)
{
    const char *at = strrchr(reference, '@'), *dots = at ? strstr(at, "..") : NULL;
    struct time_range range;

    if (!dots || access(reference, F_OK) == 0)
        return load_whole_runs(arena, config, reference, reports, error);

    const char *runs = arena_strndup(arena, reference, (size_t)(at - reference));
    const char *since = dots > at + 1 ? arena_strndup(arena, at + 1, (size_t)(dots - at - 1)) : NULL;
    if (time_range_parse(since, dots[2] ? dots + 2 : NULL, clock_ns(CLOCK_REALTIME), &range, error) < 0)
        return fail_as_usage(error, "in \"%s\", which is read as CONTAINER@SINCE..UNTIL: %s", reference,
                             arena_strdup(arena, error->message));
    if (load_whole_runs(arena, config, runs, reports, error) < 0)
        return -1;

    const struct report last = reports->items[reports->count - 1];
    reports->count = 1;
    if (access(runs, F_OK) == 0)
        return report_window(arena, &last, range.since, range.until, reports->items, error);
    return query_window(arena, config, &last, range, reports->items, error);
}
