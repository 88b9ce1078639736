#include "node/ended_runs.h"

#include "base/clock.h"
#include "store/codec.h"
#include "store/store.h"

#include <fcntl.h>
#include <stdio.h>

struct run_series {
    struct run_series *next;
    struct run_span span;
    size_t length;
    char bytes[];
};

struct ended_run {
    char file[LONGEST_ENDED_FILE + 1];
    uint64_t noticed_ns, process; /* the second is the run_process_hash */
    bool is_served;
    /* Most processes have one report. If there are more, the first has the series of them all. */
    struct run_series *series;
    uint64_t series_files; /* the sum of the hashes of the files that `series` was made from */
};

#define each_ended(ended, runs)                                                                                        \
    for (struct ended_run *ended = (runs)->ring; ended && ended < (runs)->ring + MIN((runs)->total, MOST_ENDED);       \
         ended++)

static void drop_series(struct ended_run *ended)
{
    for (struct run_series *next; ended->series; ended->series = next) {
        next = ended->series->next;
        free(ended->series);
    }
    ended->series_files = 0;
}

static void *allocate(size_t size)
{
    return calloc(1, size) ?: (abort(), NULL);
}

static void add_series(const struct ended_runs *runs, struct ended_run *ended, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const struct text text = series_of_run(&scratch, report, runs->cadvisor);
    struct run_series *series = allocate(sizeof *series + text.length + 1);

    *series = (struct run_series){ended->series, run_span_of(report), text.length};
    memcpy(series->bytes, text.bytes, text.length + 1);
    ended->series = series;
}

bool ended_runs_have(const struct ended_runs *runs, const char *file)
{
    each_ended (ended, runs)
        if (same(ended->file, file))
            return true;
    return false;
}

static bool is_recent(const struct ended_runs *runs, const struct ended_run *ended, uint64_t now_ns)
{
    return now_ns - ended->noticed_ns < runs->keep_ns;
}

void ended_runs_add(struct ended_runs *runs, const char *file, const struct report *report, uint64_t noticed_ns,
                    bool is_served)
{
    runs->ring = runs->ring ?: allocate(MOST_ENDED * sizeof *runs->ring);

    struct ended_run *ended = &runs->ring[runs->total++ % MOST_ENDED];
    drop_series(ended);
    *ended = (struct ended_run){.noticed_ns = noticed_ns, run_process_hash(report), is_served};
    snprintf(ended->file, sizeof ended->file, "%s", file);
    if (!is_served || !is_recent(runs, ended, clock_ns(CLOCK_BOOTTIME)))
        return;
    add_series(runs, ended, report);
    ended->series_files = hash_string(file);
}

void ended_runs_expire(struct ended_runs *runs)
{
    uint64_t now_ns = clock_ns(CLOCK_BOOTTIME);

    each_ended (ended, runs) {
        ended->is_served &= is_recent(runs, ended, now_ns);
        if (!ended->is_served)
            drop_series(ended);
    }
}

typedef LIST(struct ended_run *) ended_list;

/* Makes the series of the first of one process's reports stand for all of them. */
static void merge_series(const struct ended_runs *runs, ended_list of_process)
{
    SCOPED_ARENA(scratch);
    struct ended_run *first = of_process.items[0];
    report_list reports = {0};
    uint64_t files = 0;
    struct report report;

    each (ended, of_process)
        files += hash_string((*ended)->file);
    if (first->series_files == files)
        return;
    each (ended, of_process) {
        const char *path = arena_printf(&scratch, "%s/%s", runs->report_dir, (*ended)->file);

        drop_series(*ended);
        if (report_load(&scratch, AT_FDCWD, path, &report, &(struct error){0}) == 0)
            *PUSH(&scratch, &reports) = report;
    }
    reports = reports_merge_runs(&scratch, reports);
    while (reports.count)
        add_series(runs, first, &reports.items[--reports.count]);
    first->series_files = files;
}

static int compare_processes(const void *left, const void *right)
{
    const struct ended_run *const *a = left, *const *b = right;

    return ORDER((*a)->process, (*b)->process) ?: ORDER(*a, *b);
}

void ended_runs_serve(struct ended_runs *runs, struct run_set *added, struct exposition *exposition)
{
    SCOPED_ARENA(scratch);
    ended_list served = {0};

    ended_runs_expire(runs);
    each_ended (ended, runs)
        if (ended->is_served)
            *PUSH(&scratch, &served) = ended;
    if (served.count)
        qsort(served.items, served.count, sizeof(struct ended_run *), compare_processes);
    for (size_t first = 0, end = 0; first < served.count; first = end) {
        while (end < served.count && served.items[end]->process == served.items[first]->process)
            end++;
        merge_series(runs, (ended_list){served.items + first, end - first});
        for (const struct run_series *series = served.items[first]->series; series; series = series->next)
            if (run_set_add_span(added, series->span).is_new)
                exposition_add_series(exposition, series->bytes, series->length);
    }
}

void ended_runs_free(struct ended_runs *runs)
{
    each_ended (ended, runs)
        drop_series(ended);
    free(runs->ring);
    runs->ring = NULL;
}
