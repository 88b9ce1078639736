/* The report of one run. */
#pragma once

#include "base/json_writer.h"
#include "model/attribution.h"
#include "model/container.h"
#include "model/exit.h"
#include "model/judgement.h"
#include "model/limits.h"
#include "model/resource.h"
#include "model/timeline.h"

enum { REPORT_SCHEMA = 1 };

enum outcome { OUTCOME_COMPLETE, OUTCOME_RUNNING, OUTCOME_PARTIAL, OUTCOME_SKIPPED };

struct report_metric {
    const char *name, *pmu, *unit, *reason;
    enum status status;
    double value, scale;
    const char *program, *threshold; /* see metrics/program.h; a refused metric has none */
    bool split;                      /* its events were not counted together */
    bool over_threshold;
    double spread;
};

/* Stands between an event's name and its filter, in one of a report's notes. */
#define FILTER_NOTE " counts only where "

/* The run id of every report that `stat` makes. */
#define STAT_RUN_ID "stat"

struct label {
    const char *key, *value;
};
typedef LIST(struct label) label_list;

struct report {
    struct container container;
    const char *run_id, *reason, *backend, *profile, *cgroup;
    const char *series;   /* equal for the repeats of one `oci-perf run`, or of one side of `compare` */
    const char *title;    /* of those repeats: what was run */
    const char *side;     /* under `compare`: "A", "B" and so on */
    const char *only_cpu; /* under `stat -A`: "CPU3" */
    label_list labels;
    /* Under `run` and `compare`: those of the engine's options that can change a result, with secrets hidden. */
    strings options;
    bool knows_options;
    bool was_interrupted;              /* its job was cut short, although it may have exited with 0 */
    unsigned looks;                    /* under `compare`: at how many numbers of rounds it might have stopped */
    const struct judgement *judgement; /* of the comparison that it was run for; or NULL */
    const char *process_key;           /* equal for the runs of one container process, whichever hook counted them */
    unsigned exit_status;              /* of the engine under `oci-perf run`, or of the command under `stat` */
    struct exit_state exit;
    bool never_started; /* the runtime ended without executing the container's program */
    enum outcome outcome;
    uint64_t started, ended, duration_ns; /* a running one has "ended" at its latest reading */
    struct setup_part setup;              /* of the duration */
    uint64_t delay_ns;                    /* that -D has left out of it */
    double cpu_spread; /* over how many CPUs its time was spread between two readings; 0 if that is not known */
    bool is_own_part;  /* the set-up has been taken out of it: see own_part.h. Not stored. */
    struct {
        const char *id;
        uint64_t started_ns; /* CLOCK_BOOTTIME, which orders the runs of one boot whatever the wall clock does */
    } boot;
    strings notes;
    size_t runs; /* of a sum or a mean, how many went into it; else 0 */
    struct {
        uint64_t duration_ns; /* of its runs, laid end to end */
        size_t failed;
    } sum;
    struct {
        const char *name, *kernel, *cpu;
    } host;
    number_list events;
    number_list resources; /* by enum resource; or none, as in a report of the first release */
    struct limits limits;
    struct attribution attribution;
    LIST(struct report_metric) metrics;
    struct timeline timeline;
};
typedef LIST(struct report) report_list;

const char *outcome_name(enum outcome outcome);
/* NULL if there is no label of that key. */
const char *label_value(label_list labels, const char *key);

/* Its events, resources and metrics may be changed, but not added to. All else still points into the original. */
struct report report_copy(struct arena *arena, const struct report *report);

/* The same without what does not carry over to a part of the run, or to a mean: timeline, PMUs' shares, attribution. */
struct report report_copy_totals(struct arena *arena, const struct report *report);

/* Computes the metrics from the events. Allocates nothing that stays. */
void report_evaluate(struct report *report);
/* Sets a metric from the values of a report, given the worst of those that it reads. */
struct program_values;
void metric_evaluate(struct report_metric *metric, const struct program_values *values, const struct number *worst);

/* Gives a report that has none its resources, each without a value for that reason. */
void report_add_resources(struct arena *arena, struct report *report, const char *reason);
/* One without a value if the report has no such resource. */
const struct number *report_resource(const struct report *report, size_t resource);
/* 0 if it has no value. */
uint64_t resource_value(const struct report *report, enum resource resource);
/* Whether the container, the engine under `run` or the command under `stat` ended with anything but exit code 0. */
bool report_has_nonzero_exit(const struct report *report);
/* SIGTERM, SIGINT or SIGKILL, if one of them ended it and nothing tells whether the engine sent that; else 0. */
unsigned report_unexplained_signal(const struct report *report);
/* Whether the container, or any in a sum, ended with an error. A stop that the engine may have asked for is none. */
bool report_has_failed(const struct report *report);
/* Whether it counts as failed only because the command that `stat` ran beside it did. */
bool report_has_failed_command(const struct report *report);
/* Whether it was counted from start to end, and no failure, stop, OOM kill or interruption cut its work short. */
bool report_has_finished(const struct report *report);

/* Marks the resources and attribution, where they have a value, and so the metrics that read them. */
void report_mark_accounting_incomplete(struct report *report, const char *reason);
/* The same, and the events. */
void report_mark_incomplete(struct report *report, const char *reason);
/* Marks all that depends on the duration, which is longer than the container ran. */
void report_doubt_duration(struct report *report, const char *reason);

/* The events and then the resources, by one index. */
static inline size_t report_number_count(const struct report *report)
{
    return report->events.count + report->resources.count;
}

static inline struct number *report_number(const struct report *report, size_t index)
{
    size_t events = report->events.count;

    return index < events ? &report->events.items[index] : &report->resources.items[index - events];
}

/* Whether an event's name ends in modifiers that have u or k, but not both. */
bool name_has_one_level(const char *name);
/* The first event of that name, else the resource, or NULL. */
const struct number *report_find_number(const struct report *report, const char *name);
/* The first metric with that label, or NULL. */
const struct report_metric *report_find_metric(const struct report *report, const char *label);
/* The first event of that name, with whatever modifiers, whose value is exact or an estimate; or NULL. */
const struct number *report_find_count(const struct report *report, const char *name);
/* Its name, and on a hybrid its PMU. */
const char *metric_label(struct arena *arena, const struct report_metric *metric);
/* For qsort over reports: the one that started first comes first. */
int compare_starts(const void *a, const void *b);
/* The container's name, or else its short id. */
const char *report_title(struct arena *arena, const struct report *report);
/* "exit 3", "signal 9" or "never started"; NULL if it is not known. */
const char *exit_format(struct arena *arena, const struct report *report);
