/*
 * A report: the identity of one run of a container, with its numbers and tables. A sum, a mean or an interval of runs
 * is a report too, so that each format is written once. A report owns nothing: it points into arenas.
 */
#pragma once

#include "model/container.h"
#include "model/demand.h"
#include "model/exit.h"
#include "model/history.h"
#include "model/incident.h"
#include "model/judgement.h"
#include "model/limits.h"
#include "model/resource.h"
#include "model/table.h"
#include "model/timeline.h"

enum { REPORT_SCHEMA = 1 };

/* Stands between an event's name and its filter, in one of a report's notes. */
#define FILTER_NOTE " counts only where "
/* The run id of every report that `oci-perf stat` makes. */
#define STAT_RUN_ID "stat"
/* Begins the text that replaces a secret in a report's title and options. */
#define HIDDEN_MARK "[hidden"

enum outcome { OUTCOME_COMPLETE, OUTCOME_RUNNING, OUTCOME_PARTIAL, OUTCOME_SKIPPED };

/* A value that a formula computes from a report's numbers. */
struct report_metric {
    const char *name, *pmu, *unit, *reason;
    enum status status;
    double value, scale;
    const char *program, *threshold; /* compiled formulas (see metrics/program.h); NULL if the metric was refused */
    bool split;                      /* its events were not counted at the same times */
    bool over_threshold;
    double spread; /* as in struct number */
};

typedef LIST(struct report_metric) report_metric_list;

struct label {
    const char *key, *value;
};

typedef LIST(struct label) label_list;

/* How many CPUs a running container has lately used. */
struct cpus_now {
    bool is_known, is_estimate;
    double cpus;
};

/* A stretch of wall-clock time. */
struct period {
    uint64_t start, end;
};

typedef LIST(struct period) period_list;

struct report {
    /* Which run this is. */
    struct container container;
    const char *run_id; /* "" in a sum */
    const char *backend, *profile, *cgroup;
    const char *process_key; /* equal for all runs of one container process, whichever hook counted them */
    const char *only_cpu;    /* under `stat -A`, such as "CPU3" */
    struct {
        const char *name, *kernel, *cpu;
        unsigned cpus; /* that were online at the start; 0 if unknown */
    } host;
    struct {
        const char *id;
        uint64_t started_ns; /* CLOCK_BOOTTIME, which orders the runs of one boot even if the wall clock steps */
    } boot;

    /* Set by the commands `run`, `compare` and `stat`. */
    const char *series; /* equal for the repeats of one job; the time at which they began, in decimal */
    const char *title;  /* what the job ran */
    const char *side;   /* under `compare`: "A", "B" and so on */
    label_list labels;
    strings options; /* the engine's options that can change a result, with secrets hidden */
    bool knows_options;
    unsigned interim_tests;            /* under `compare`: at how many numbers of rounds it might have stopped */
    const struct judgement *judgement; /* the rules and rulings of the comparison that it was run for; or NULL */

    /* How it went. */
    strings notes;
    const char *reason; /* why the outcome is partial or skipped */
    enum outcome outcome;
    struct exit_state exit;
    unsigned exit_status;                 /* of the engine under `run`, or of the command under `stat` */
    bool never_started;                   /* the runtime ended without executing the container's program */
    bool was_interrupted;                 /* the job was cut short, although it may have exited with 0 */
    uint64_t started, ended, duration_ns; /* wall-clock time; a live run has `ended` at its latest reading */
    struct setup_part setup;              /* the runtime's part of the duration */
    uint64_t delay_ns;                    /* how much of the start -D has left out */
    double cpu_spread;                    /* over how many CPUs its time was spread between readings; 0 if unknown */
    struct limits limits;
    struct requests requests;

    /* Its results. */
    number_list events; /* the profile's perf events; formulas refer to them by position */
    /* Empty, or the positions of the first so many events in the order of their names; see report_index_events. */
    LIST(uint32_t) events_by_name;
    number_list resources; /* none, or those of enum resource in that order and then any other source's numbers */
    report_metric_list metrics;
    table_list tables;
    struct timeline timeline;
    struct history history; /* a live run's is read only on request */
    struct incidents incidents;
    struct demand demand;
    struct cpus_now now; /* as recorded; see report_cpus_now */
    /* In the last run of a side of `compare`: the mean tables of the side's extra runs with stacks, if it had any. */
    struct {
        size_t count;
        table_list tables;
    } stack_rounds;

    /* Set in a report that is computed from others. */
    size_t runs; /* how many went into a sum or mean */
    struct {
        uint64_t duration_ns; /* the runs' durations, added up */
        size_t failed;        /* how many of the runs */
        unsigned causes;      /* a bit for each enum cause that any run had as a finding */
        period_list periods;  /* in which any of them ran, in order. Not stored. */
    } sum;
    bool is_window;      /* it covers only the time from `started` to `ended` of its run */
    bool excludes_setup; /* the runtime's set-up has been subtracted. Not stored. */
};

typedef LIST(struct report) report_list;

/* The members that are stored as they are, for each JSON object of a report. The first two are of struct container. */
extern const struct json_field container_fields[], pod_fields[], run_fields[], host_fields[];

/*
 * Receives one of many reports. The report lives in `arena`, which is freed afterwards unless the visitor adopts it.
 * Returns whether to go on.
 */
typedef bool report_visitor(void *context, struct arena *arena, const struct report *report);

const char *outcome_name(enum outcome outcome);
/* NULL if there is no label with that key. */
const char *label_value(label_list labels, const char *key);
/* For qsort over reports: the earliest start first. */
int compare_starts(const void *a, const void *b);

static inline bool report_is_mean(const struct report *report)
{
    return report->runs > 1 && *report->run_id;
}

static inline bool report_is_sum(const struct report *report)
{
    return report->runs && !*report->run_id;
}

static inline bool report_is_in_kubernetes(const struct report *report)
{
    return container_is_in_kubernetes(&report->container, report->cgroup);
}

/* The events and then the resources, under one index. */
static inline size_t report_number_count(const struct report *report)
{
    return report->events.count + report->resources.count;
}

static inline struct number *report_number(const struct report *report, size_t index)
{
    size_t events = report->events.count;

    return index < events ? &report->events.items[index] : &report->resources.items[index - events];
}

/* Adds every resource of enum resource as unmeasured, with `reason`. Does nothing if the report has them already. */
void report_add_resources(struct arena *arena, struct report *report, const char *reason);
/* Returns that one of a report's resources. If they lack it, it is added as unmeasured, which moves the others. */
struct number *resources_ensure(struct arena *arena, number_list *resources, const struct number_type *type,
                                const char *reason);
/* Never NULL: a resource that the report lacks has a status without a value. */
const struct number *report_resource(const struct report *report, size_t resource);
/* 0 if the resource has no value. */
uint64_t resource_value(const struct report *report, enum resource resource);
/* The sum of cpu_user and cpu_system; 0 if they have no value. */
uint64_t resource_cpu_ns(const struct report *report);
/* Unknown unless the run goes on. For a run without a history it is an estimate: the mean of the whole run. */
struct cpus_now report_cpus_now(const struct report *report);
/* Makes report_find_number fast for a report with very many events. These may then be added to, but not reordered. */
void report_index_events(struct arena *arena, struct report *report);
/* The first event called `name`; or NULL. The second function then looks for a resource. */
const struct number *report_find_event(const struct report *report, const char *name);
const struct number *report_find_number(const struct report *report, const char *name);
/* The first event called `name`, with any modifiers, whose value is exact or an estimate; or NULL. */
const struct number *report_find_count(const struct report *report, const char *name);
/* The first metric whose metric_label is `label`; or NULL. */
const struct report_metric *report_find_metric(const struct report *report, const char *label);
/* The metric's name; on a hybrid CPU, "PMU/NAME/". */
const char *metric_label(struct arena *arena, const struct report_metric *metric);
/* The tables in which to look for stacks: those of `stack_rounds` if there are any, and else the run's own. */
table_list report_stack_tables(const struct report *report);
/* The container's name, or else its short id. */
const char *report_title(struct arena *arena, const struct report *report);
