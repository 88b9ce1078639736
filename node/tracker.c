#include "node/tracker.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "engine/nri_state.h"
#include "node/lock.h"
#include "query/live.h"
#include "store/codec.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* The longest that a stuck keeper can delay a scrape. Its last checkpoint is then served. */
#define KEEPER_TIMEOUT (60 * MILLISECOND)

static struct moment moment_now(const struct tracker *tracker)
{
    return (struct moment){monotonic_ns(), clock_ns(CLOCK_BOOTTIME), clock_ns(CLOCK_REALTIME), tracker->boot_id};
}

static int compare_served(const void *a, const void *b)
{
    return ORDER(((const struct served *)a)->run, ((const struct served *)b)->run);
}

/* The run's duration at the last scrape; 0 if the run was not in that scrape. */
static uint64_t served_until(const struct tracker *tracker, const struct report *report)
{
    const struct served wanted = {.run = hash_string(report->run_id)}, *found = NULL;

    if (tracker->served.count)
        found = bsearch(&wanted, tracker->served.items, tracker->served.count, sizeof wanted, compare_served);
    return found ? found->duration_ns : 0;
}

/* A run that has lost its latest counts, and fallen back on a checkpoint, is no longer served. */
static bool has_regressed(const struct tracker *tracker, const struct report *report)
{
    return report->outcome != OUTCOME_COMPLETE && served_until(tracker, report) > report->duration_ns;
}

static void add_stored_report(struct tracker *tracker, const char *file, uint64_t age_ns)
{
    SCOPED_ARENA(scratch);
    struct report report;
    struct error error;

    if (!ends_with(file, ".json") || strlen(file) > LONGEST_ENDED_FILE || ended_runs_have(&tracker->ended, file))
        return;
    if (report_load(&scratch, AT_FDCWD, arena_printf(&scratch, "%s/%s", tracker->config->report_dir, file), &report,
                    &error) < 0) {
        log_warning("skipping %s", error.message);
        tracker->unreadable++;
        return;
    }

    const struct moment now = moment_now(tracker);
    /* May wrap, for a report from before the boot. Its age comes out right all the same. */
    ended_runs_add(&tracker->ended, file, &report, now.boot_ns - age_ns, !has_regressed(tracker, &report));
    tracker->outcomes[report.outcome] += tracker->has_started;
    if (tracker->is_summarized && (tracker->has_started || window_overlaps(&tracker->window, &report, &now)))
        window_add(&tracker->window, &report, &now);
    if (tracker->events && report.outcome == OUTCOME_SKIPPED)
        events_add(tracker->events, &report);
}

/* Lists the store: at the start, when its directory appears, and when inotify has dropped events. */
static void scan(struct tracker *tracker)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD dir = dir_open(AT_FDCWD, tracker->config->report_dir);
    strings files = sys_list(&scratch, NULL, "%s", tracker->config->report_dir);
    uint64_t now = clock_ns(CLOCK_REALTIME);
    struct stat status;

    each (file, files) {
        uint64_t written = fstatat(dir, *file, &status, 0) < 0 ? 0 : timespec_ns(status.st_mtim);

        if (written + SECOND >= tracker->complete_until)
            add_stored_report(tracker, *file, now - MIN(written, now - 1));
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
                add_stored_report(tracker, event->name, 0);
            lost |= (event->mask & IN_Q_OVERFLOW) != 0;
            at += sizeof *event + event->len;
        }
    }

    /* The watch descriptor changes only if the directory was replaced. Without inotify, every call scans. */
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
    tracker->ended =
        (struct ended_runs){tracker->config->report_dir, tracker->keep_ended_ns, .cadvisor = tracker->cadvisor};
    tracker->complete_until = now - MIN(MAX(window_ns, tracker->keep_ended_ns), now);
    tracker->boot_id = boot_id(arena);
    window_begin(&tracker->window, excess(monotonic_ns(), window_ns), &(struct arena){0}, (report_list){0});
    drain(tracker);
    tracker->has_started = true;
}

void tracker_stop(struct tracker *tracker)
{
    fd_close(&tracker->inotify);
    ended_runs_free(&tracker->ended);
    window_free(&tracker->window);
    arena_free(&tracker->served_arena);
}

void tracker_update(struct tracker *tracker)
{
    LOCK(&tracker->lock);
    drain(tracker);
    ended_runs_expire(&tracker->ended);
}

void tracker_count_patch_failure(struct tracker *tracker)
{
    LOCK(&tracker->lock);
    tracker->patch_failures++;
}

static void add_own_series(const struct tracker *tracker, struct exposition *exposition)
{
    struct text *text = exposition_add_family(
        exposition, "oci_perf_runs_total", "counter",
        "Runs that have ended since the agent started. A skipped one was not counted, nor all of a partial one.");

    for (enum outcome outcome = OUTCOME_COMPLETE; outcome <= OUTCOME_SKIPPED; outcome++)
        if (outcome != OUTCOME_RUNNING)
            text_printf(text, "oci_perf_runs_total{outcome=\"%s\"} %" PRIu64 "\n", outcome_name(outcome),
                        tracker->outcomes[outcome]);
    text = exposition_add_family(exposition, "oci_perf_live_runs", "gauge", "Runs that have no report yet.");
    text_printf(text, "oci_perf_live_runs %zu\n", tracker->served.count);
    if (nri_plugin_is_running(tracker->config)) {
        text = exposition_add_family(exposition, "oci_perf_nri_connected", "gauge",
                                     "Whether the NRI plugin is connected to the runtime.");
        text_printf(text, "oci_perf_nri_connected %d\n", nri_plugin_is_connected(tracker->config));
    }
    text = exposition_add_family(exposition, "oci_perf_failures_total", "counter",
                                 "Reports that could not be read, and patches of the Node that failed.");
    text_printf(text, "oci_perf_failures_total{kind=\"unreadable_report\"} %" PRIu64 "\n", tracker->unreadable);
    text_printf(text, "oci_perf_failures_total{kind=\"node_patch\"} %" PRIu64 "\n", tracker->patch_failures);
}

struct scrape {
    struct tracker *tracker;
    struct exposition *exposition;
    struct run_set added;
    struct arena served_arena;
    served_list served;
};

static bool add_live_run(void *context, struct arena *arena, const struct report *report)
{
    struct scrape *scrape = context;
    const struct tracker *tracker = scrape->tracker;

    if (report->outcome != OUTCOME_RUNNING && ended_runs_have(&tracker->ended, store_name(arena, report)))
        return true;
    *PUSH(&scrape->served_arena, &scrape->served) =
        (struct served){hash_string(report->run_id), MAX(report->duration_ns, served_until(tracker, report))};
    if (!has_regressed(tracker, report) && run_set_add(&scrape->added, report).is_new)
        exposition_add(scrape->exposition, report);
    return true;
}

/* Reads live runs before stored ones. A run that ends in between is then seen twice, and never missed. */
int tracker_scrape(struct tracker *tracker, struct arena *arena, struct exposition *exposition, struct error *error)
{
    LOCK(&tracker->lock);
    struct scrape scrape = {tracker, .exposition = exposition};

    *exposition = (struct exposition){.passages.bytes.arena = arena, .cadvisor = tracker->cadvisor};
    drain(tracker);
    int result =
        live_each(tracker->config, (struct live_options){.timeout_ns = KEEPER_TIMEOUT}, add_live_run, &scrape, error);
    if (result == 0) {
        drain(tracker);
        arena_free(&tracker->served_arena);
        tracker->served_arena = scrape.served_arena;
        tracker->served = scrape.served;
        SORT(tracker->served, compare_served);
        ended_runs_serve(&tracker->ended, &scrape.added, exposition);
        add_own_series(tracker, exposition);
    }
    run_set_free(&scrape.added);
    exposition_close(exposition);
    return result;
}

struct baselines {
    struct tracker *tracker;
    struct arena arena;
    report_list live;
};

/* Only the totals are kept: with their timelines, thousands of live runs would not fit the agent's memory. */
static bool keep_baseline(void *context, struct arena *arena, const struct report *report)
{
    struct baselines *next = context;
    struct report *baseline = PUSH(&next->arena, &next->live);
    const struct moment now = moment_now(next->tracker);

    (void)arena;
    window_add(&next->tracker->window, report, &now);
    *baseline = (struct report){.run_id = arena_strdup(&next->arena, report->run_id),
                                .backend = arena_strdup(&next->arena, report->backend),
                                .cgroup = arena_strdup(&next->arena, report->cgroup),
                                .outcome = report->outcome,
                                .duration_ns = report->duration_ns,
                                .host.name = arena_strdup(&next->arena, report->host.name)};
    baseline->events.count = report->events.count;
    baseline->events.items = NEW(&next->arena, struct number, report->events.count);
    baseline->resources.count = report->resources.count;
    baseline->resources.items = NEW(&next->arena, struct number, report->resources.count);
    for (size_t i = 0; i < report_number_count(report); i++)
        report_number(baseline, i)->count = report_number(report, i)->count;
    return true;
}

const char *tracker_summarize(struct tracker *tracker, struct arena *arena, size_t top, size_t room,
                              struct error *error)
{
    LOCK(&tracker->lock);
    struct baselines next = {.tracker = tracker};

    drain(tracker);
    if (live_each(tracker->config, (struct live_options){.timeout_ns = KEEPER_TIMEOUT}, keep_baseline, &next, error) <
        0)
        return NULL;
    drain(tracker);

    uint64_t now = monotonic_ns();
    const char *summary = window_summary(arena, &tracker->window, now, top, room);
    window_begin(&tracker->window, now, &next.arena, next.live);
    return summary;
}
