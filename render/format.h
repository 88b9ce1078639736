/* The forms in which reports are shown. In every one, a tenant's names stay text. */
#pragma once

#include "model/report.h"

#include <stdio.h>

/* Reports that are too many for memory come to a formatter in parts. */
struct format_stream {
    size_t runs_before;
    bool goes_on;
    /* Writes the text out and empties it. */
    void (*drain)(void *context, struct text *out);
    void *context;
    FILE *spool;       /* a temporary file of the formatter's, or NULL. The stream's owner closes it. */
    int error;         /* an errno value, if that has failed */
    size_t widths[16]; /* of the columns of a list so far */
    bool has_pods;     /* the list has had a run in a pod */
};

struct format_options {
    bool colour;
    size_t width;                 /* of the terminal, for a comparison's table; 0 for no limit */
    bool as_list;                 /* JSON: an array even for one report */
    bool of_sums;                 /* the list: each report is a sum */
    bool continued;               /* CSV: the heading has been written */
    bool with_setup;              /* the table and HTML: the whole run, and not the program's own part */
    const char *separator;        /* perf-csv: NULL for a comma */
    bool omits_cgroup;            /* perf's formats: as without perf's -G */
    double timestamp;             /* perf's formats: above 0, the seconds that lead each line of an interval */
    struct format_stream *stream; /* NULL if these are all the reports, and the text is to be whole */
};

static inline size_t format_runs_before(const struct format_options *options)
{
    return options->stream ? options->stream->runs_before : 0;
}

static inline bool format_goes_on(const struct format_options *options)
{
    return options->stream && options->stream->goes_on;
}

/* For a formatter to call wherever it will not look at the text so far again. */
void format_drain(struct text *out, const struct format_options *options);

typedef void formatter(struct text *out, report_list reports, const struct format_options *options);

formatter format_table, format_json, format_perf_csv, format_perf_json, format_csv, format_prometheus;

/* Writes a cell that stays text in a spreadsheet, then the separator `after`. NULL gives an empty one. */
void csv_add_cell(struct text *out, const char *text, const char *after);

/* The event beside which a metric is shown: the first that it reads. -1 if none. */
ptrdiff_t metric_home(const struct report *report, const struct report_metric *metric);
/* An event's value and unit as a person reads them: clocks are in ms. */
const char *event_shown(struct arena *arena, const struct number *event, const char **unit);
/* The value of a resource or a table's row, with its unit: "1.3 s", "40 MiB". */
const char *value_shown(struct arena *arena, uint64_t value, const char *unit);
/* A table's title with its total and status: "CPU time by command (1.3 s in all)". */
const char *table_heading(struct arena *arena, const struct table *table);
/* "exit 0  1.2 s". */
const char *ending_shown(struct arena *arena, const struct report *report, const char *separator);
/* "complete, profile default, cgroup backend, started ...". */
const char *run_summary(struct arena *arena, const struct report *report);

/* The numbers that are missing or estimated for one reason. */
struct remark {
    const char *reason;
    strings names;
    bool names_all;         /* else all are unsupported, and a long list of them is shortened */
    strings machine_limits; /* "no PMU" and "cgroup v1", whose reasons share one remark */
};

typedef LIST(struct remark) remark_list;

/* "no PMU" or "cgroup v1" for the reasons that nearly every report of such a machine has; else NULL. */
const char *machine_limit_of(const char *reason);
/* Adds `name` to the remark that has that reason. Does nothing if `reason` is NULL. */
void remarks_add(struct arena *arena, remark_list *remarks, const char *name, enum status status, const char *reason);
/* "PREFIX NAMES: REASON"; or for what the machine lacks, a short line without the prefix that points to `doctor`. */
const char *remark_shown(struct arena *arena, const char *prefix, const struct remark *remark);
/* One line for each reason why numbers are missing or estimated, with the names that it applies to; then the notes. */
strings report_remarks(struct arena *arena, const struct report *report);
/* The event's rate in each point of the timeline; none if the shape is not known. */
typedef LIST(double) rate_list;
rate_list event_rates(struct arena *arena, const struct report *report, const struct number *event);
