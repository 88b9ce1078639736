/* The report of one run. docs/report.schema.json describes its stored form. */
#pragma once

#include "base/json_writer.h"
#include "base/status.h"
#include "oci/state.h"
#include "report/timeline.h"

enum { REPORT_SCHEMA = 1 };

enum outcome { OUTCOME_COMPLETE, OUTCOME_RUNNING, OUTCOME_PARTIAL, OUTCOME_SKIPPED };

struct pmu_count {
    const char *pmu;
    struct count count;
};

struct report_event {
    const char *name, *unit, *reason;
    enum status status;
    int group;    /* -1 for none */
    double scale; /* from the count to the unit */
    struct count count;
    LIST(struct pmu_count) pmu_counts; /* if it is counted on several PMUs */
    double *points;                    /* see timeline.h; may be NULL */
    double spread;                     /* of a mean over repeats: its relative standard error. Not stored. */
};

struct report_metric {
    const char *name, *pmu, *unit, *reason;
    enum status status;
    double value, scale;
    const char *program, *threshold; /* see metrics/program.h; a refused metric has none */
    bool split;                      /* its events were not counted together */
    bool over_threshold;
    double spread;
};

struct report {
    struct container container;
    const char *run_id, *reason, *backend, *profile, *cgroup;
    const char *series;      /* equal for the repeats of one `oci-perf run` */
    const char *process_key; /* equal for the runs of one container process, whichever hook counted them */
    unsigned exit_status;    /* of podman under `oci-perf run`; a hook alone cannot know it */
    enum outcome outcome;
    uint64_t started, ended, duration_ns; /* a running one has "ended" at its latest reading */
    struct {
        const char *id;
        uint64_t started_ns; /* CLOCK_BOOTTIME, which orders the runs of one boot whatever the wall clock does */
    } boot;
    strings notes;
    size_t runs; /* of a sum or a mean, how many went into it; else 0 */
    struct {
        const char *name, *kernel, *cpu;
    } host;
    LIST(struct report_event) events;
    LIST(struct report_metric) metrics;
    struct timeline timeline;
};
typedef LIST(struct report) report_list;

const char *outcome_name(enum outcome outcome);

/* Its events and metrics may be changed, but not added to. All else still points into the original. */
struct report report_copy(struct arena *arena, const struct report *report);

/* Computes the metrics from the events. Allocates nothing that stays. */
void report_evaluate(struct report *report);
/* Sets a metric from the counts of all events, given the worst of those that it reads. */
void metric_evaluate(struct report_metric *metric, const double *counts, size_t event_count, uint64_t duration_ns,
                     const struct report_event *worst);

/* Marks every event that has a value, and so the metrics. */
void report_mark_incomplete(struct report *report, const char *reason);
/* Marks all that depends on the duration, which is longer than the container ran. */
void report_doubt_duration(struct report *report, const char *reason);

/* In its unit; NaN if it has none. */
double event_value(const struct report_event *event);
/* The first of that name, or NULL. */
const struct report_event *report_find_event(const struct report *report, const char *name);
/* Its name, and on a hybrid its PMU. */
const char *metric_label(struct arena *arena, const struct report_metric *metric);
/* The container's name, or else its short id. */
const char *report_title(struct arena *arena, const struct report *report);

/* Writes the members, not the braces around them. */
void report_put_members(struct json_writer *writer, const struct report *report);
void report_put(struct json_writer *writer, const struct report *report);
/* The report points into the tree. */
int report_from_json(struct arena *arena, const struct json *root, struct report *report, struct error *error);
/* Appends the report, or the list of them, that a file holds. */
int report_load_all(struct arena *arena, const char *path, report_list *reports, struct error *error);
int report_load(struct arena *arena, int dir, const char *path, struct report *report, struct error *error);
