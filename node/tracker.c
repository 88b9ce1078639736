#include "node/tracker.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "query/live.h"
#include "report/codec.h"
#include "report/format.h"
#include "report/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* A stuck keeper delays a scrape by no more; its last checkpoint is served instead. */
#define KEEPER_TIMEOUT (60 * MILLISECOND)

static void unlock(struct tracker **tracker)
{
    pthread_mutex_unlock(&(*tracker)->lock);
}

#define LOCK(tracker)                                                                                                  \
    CLEANUP(unlock) __attribute__((unused)) struct tracker *locked = (pthread_mutex_lock(&(tracker)->lock), tracker)

static size_t ended_count(const struct tracker *tracker)
{
    return MIN(tracker->ended_total, MOST_ENDED);
}

static bool is_known(const struct tracker *tracker, const char *file)
{
    for (size_t i = 0; i < ended_count(tracker); i++)
        if (same(tracker->ended[i].file, file))
            return true;
    return false;
}

static int load(const struct tracker *tracker, struct arena *arena, const char *file, struct report *report,
                struct error *error)
{
    return report_load(arena, AT_FDCWD, arena_printf(arena, "%s/%s", tracker->config->report_dir, file), report, error);
}

/* How far the run had come when it was last served. */
static uint64_t served_until(const struct tracker *tracker, const struct report *report)
{
    uint64_t run = hash_string(report->run_id);

    each (served, tracker->served)
        if (served->run == run)
            return served->duration_ns;
    return 0;
}

/* A run that has lost its latest counts, and fallen back on a checkpoint, is no longer served. */
static bool has_regressed(const struct tracker *tracker, const struct report *report)
{
    return report->outcome != OUTCOME_COMPLETE && served_until(tracker, report) > report->duration_ns;
}

static void notice(struct tracker *tracker, const char *file, uint64_t age_ns)
{
    SCOPED_ARENA(scratch);
    struct report report;
    struct error error;

    if (!ends_with(file, ".json") || strlen(file) >= sizeof tracker->ended->file || is_known(tracker, file))
        return;
    if (load(tracker, &scratch, file, &report, &error) < 0) {
        log_warning("skipping %s", error.message);
        tracker->unreadable++;
        return;
    }

    struct ended_run *ended = &tracker->ended[tracker->ended_total++ % MOST_ENDED];
    *ended = (struct ended_run){.noticed_ns = clock_ns(CLOCK_REALTIME) - age_ns};
    snprintf(ended->file, sizeof ended->file, "%s", file);
    ended->regressed = has_regressed(tracker, &report);
    tracker->outcomes[report.outcome]++;
    if (report.ended >= tracker->window.start || !age_ns)
        window_add(&tracker->window, &report);
}

/* At the start, when the directory appears, and when the kernel has dropped events. */
static void scan(struct tracker *tracker)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD dir = dir_open(AT_FDCWD, tracker->config->report_dir);
    strings files = sys_list(&scratch, NULL, "%s", tracker->config->report_dir);
    uint64_t now = clock_ns(CLOCK_REALTIME);
    struct stat status;

    each (file, files) {
        uint64_t written = fstatat(dir, *file, &status, 0) < 0
                               ? 0
                               : (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec;

        if (written + SECOND >= tracker->complete_until)
            notice(tracker, *file, now - MIN(written, now - 1));
    }
}

static void drain(struct tracker *tracker)
{
    _Alignas(struct inotify_event) char buffer[4096];
    uint64_t now = clock_ns(CLOCK_REALTIME);
    bool lost = false;

    for (ssize_t got; (got = read(tracker->inotify, buffer, sizeof buffer)) > 0;) {
        for (char *at = buffer; at < buffer + got;) {
            const struct inotify_event *event = (const void *)at;

            if (event->len)
                notice(tracker, event->name, 0);
            lost |= (event->mask & IN_Q_OVERFLOW) != 0;
            at += sizeof *event + event->len;
        }
    }

    /* The same number comes back for as long as it is the same directory. Without inotify, every call scans. */
    int watch = inotify_add_watch(tracker->inotify, tracker->config->report_dir, IN_MOVED_TO | IN_CLOSE_WRITE);
    if (lost || watch < 0 || watch != tracker->watch)
        scan(tracker);
    tracker->watch = watch;
    tracker->complete_until = now;
}

void tracker_start(struct tracker *tracker, struct arena *arena, uint64_t window_ns)
{
    uint64_t now = clock_ns(CLOCK_REALTIME);

    pthread_mutex_init(&tracker->lock, NULL);
    tracker->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    tracker->watch = -1;
    tracker->ended = NEW(arena, struct ended_run, MOST_ENDED);
    tracker->complete_until = now - MIN(MAX(window_ns, tracker->keep_ended_ns), now);
    window_begin(&tracker->window, now - MIN(window_ns, now), &(struct arena){0}, (report_list){0});
    drain(tracker);
}

void tracker_stop(struct tracker *tracker)
{
    fd_close(&tracker->inotify);
    window_free(&tracker->window);
    arena_free(&tracker->served_arena);
}

void tracker_update(struct tracker *tracker)
{
    LOCK(tracker);
    drain(tracker);
}

void tracker_count_patch_failure(struct tracker *tracker)
{
    LOCK(tracker);
    tracker->patch_failures++;
}

/* The live runs come first: one that ends in between is then seen twice, which can be told, and never not at all. */
static int look(struct tracker *tracker, struct arena *arena, report_list *live, struct error *error)
{
    size_t before = tracker->ended_total;
    report_list all = {0};

    if (live_reports(arena, tracker->config, (struct live_options){.timeout_ns = KEEPER_TIMEOUT}, &all, error) < 0)
        return -1;
    drain(tracker);
    each (report, all)
        if ((report->outcome == OUTCOME_RUNNING && before == tracker->ended_total) ||
            !is_known(tracker, store_name(arena, report)))
            *PUSH(arena, live) = *report;
    return 0;
}

static void add_own_series(const struct tracker *tracker, struct text *out, size_t live)
{
    prometheus_family(out, "oci_perf_runs_total", "counter",
                      "Runs that have ended. The hook could not count a skipped one, nor all of a partial one.");
    for (enum outcome outcome = OUTCOME_COMPLETE; outcome <= OUTCOME_SKIPPED; outcome++)
        if (outcome != OUTCOME_RUNNING)
            text_printf(out, "oci_perf_runs_total{outcome=\"%s\"} %" PRIu64 "\n", outcome_name(outcome),
                        tracker->outcomes[outcome]);
    prometheus_family(out, "oci_perf_live_runs", "gauge", "Runs that have no report yet.");
    text_printf(out, "oci_perf_live_runs %zu\n", live);
    prometheus_family(out, "oci_perf_failures_total", "counter",
                      "Reports that could not be read, and patches of the Node that failed.");
    text_printf(out,
                "oci_perf_failures_total{kind=\"unreadable_report\"} %" PRIu64
                "\noci_perf_failures_total{kind=\"node_patch\"} %" PRIu64 "\n",
                tracker->unreadable, tracker->patch_failures);
}

int tracker_scrape(struct tracker *tracker, struct text *out, struct error *error)
{
    SCOPED_ARENA(arena);
    LOCK(tracker);
    uint64_t now = clock_ns(CLOCK_REALTIME);
    report_list live = {0}, reports = {0};
    struct arena served_arena = {0};
    served_list served = {0};
    struct report report;

    if (look(tracker, &arena, &live, error) < 0)
        return -1;
    each (run, live) {
        uint64_t until = served_until(tracker, run);

        *PUSH(&served_arena, &served) = (struct served){hash_string(run->run_id), MAX(run->duration_ns, until)};
        if (!has_regressed(tracker, run))
            *PUSH(&arena, &reports) = *run;
    }
    arena_free(&tracker->served_arena);
    tracker->served_arena = served_arena;
    tracker->served = served;
    for (size_t i = 0; i < ended_count(tracker); i++) {
        const struct ended_run *ended = &tracker->ended[i];

        if (now >= ended->noticed_ns + tracker->keep_ended_ns || ended->regressed)
            continue;
        if (load(tracker, &arena, ended->file, &report, error) == 0)
            *PUSH(&arena, &reports) = report;
    }
    format_prometheus(out, reports_merge_runs(&arena, reports),
                      &(struct format_options){.cadvisor = tracker->cadvisor});
    add_own_series(tracker, out, tracker->served.count);
    return 0;
}

const char *tracker_summarize(struct tracker *tracker, struct arena *arena, size_t top, size_t room,
                              struct error *error)
{
    SCOPED_ARENA(next);
    LOCK(tracker);
    report_list live = {0};

    if (look(tracker, &next, &live, error) < 0)
        return NULL;
    each (report, live)
        window_add(&tracker->window, report);

    uint64_t now = clock_ns(CLOCK_REALTIME);
    const char *summary = window_summary(arena, &tracker->window, now, top, room);
    window_begin(&tracker->window, now, &next, live);
    return summary;
}
