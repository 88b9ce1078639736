/*
 * Writes reports in each format, and gives the phrases that several formats share. Whoever starts a container chooses
 * its names, so each format escapes them. The phrases are not escaped yet.
 */
#pragma once

#include "model/report.h"

#include <stdio.h>

/* The state between calls of a formatter that gets its reports in parts, because they are too many for memory. */
struct format_stream {
    size_t runs_before; /* in earlier parts */
    bool goes_on;       /* more parts follow */
    /* Writes the text out and empties it. */
    void (*drain)(void *context, struct text *out);
    void *context;
    FILE *spool;       /* a temporary file of the formatter's, or NULL. The stream's owner closes it. */
    int error;         /* the errno with which the spool has failed, or 0 */
    size_t widths[16]; /* `ls`: the width of each column so far */
    bool has_pods;     /* `ls`: some run so far was in a pod */
};

struct format_options {
    bool colour;
    size_t width;                 /* of the terminal, for a comparison's table; 0 for no limit */
    bool as_list;                 /* JSON: an array even for one report */
    bool of_sums;                 /* `ls`: each report is a sum */
    bool of_cluster;              /* `ls`: add each run's node, and the CPUs in use */
    bool continued;               /* CSV: the heading has been written */
    bool with_setup;              /* include the runtime's set-up, in the formats that can leave it out */
    const char *separator;        /* perf-csv: NULL for a comma */
    bool omits_cgroup;            /* perf's formats: as without perf's -G */
    double timestamp;             /* perf's formats: above 0, the seconds that lead each line of an interval */
    struct format_stream *stream; /* NULL if these are all the reports, and `out` must keep all the text */
};

static inline size_t format_runs_before(const struct format_options *options)
{
    return options->stream ? options->stream->runs_before : 0;
}

static inline bool format_goes_on(const struct format_options *options)
{
    return options->stream && options->stream->goes_on;
}

/* Lets the stream, if there is one, write out and empty `out`. Call it only where `out` is not read again. */
void format_drain(struct text *out, const struct format_options *options);

/* Appends `reports` to `out`. */
typedef void formatter(struct text *out, report_list reports, const struct format_options *options);

formatter format_table, format_json, format_perf_csv, format_perf_json, format_csv, format_prometheus, format_markdown,
    format_html, format_benchstat, format_bencher, format_github_benchmark, format_folded, format_pprof;

/* Appends a CSV cell that a spreadsheet cannot take for a formula, and then `after`. NULL gives an empty cell. */
void csv_add_cell(struct text *out, const char *text, const char *after);

/* The index of the event beside which `metric` is shown: the first event in its formula; -1 if there is none. */
ptrdiff_t metric_home(const struct report *report, const struct report_metric *metric);
/* The event's value for people, or "<status>" if it has none. Sets `*unit`; clocks are in "ms". */
const char *event_shown(struct arena *arena, const struct number *event, const char **unit);
/* The value of a resource or a table's row, with its unit: "1.3 s", "40 MiB". */
const char *value_shown(struct arena *arena, uint64_t value, const char *unit);
/* A table's title with its total and status: "CPU time by command (1.3 s in all)". */
const char *table_heading(struct arena *arena, const struct table *table);
/* Tables always include the runtime's set-up. This says so: ", except from attribution"; or "" without tables. */
const char *except_from_tables(struct arena *arena, const struct report *report);
/* The run's exit and duration, joined by `separator`: "exit 0  1.2 s". "" for a skipped run. */
const char *ending_shown(struct arena *arena, const struct report *report, const char *separator);
/* The time alone, "12:00:59", if it is on the same day as the time `today`; else with its date. */
const char *time_of_day_shown(struct arena *arena, uint64_t time, uint64_t today);
/* What a window covers: "2026-01-31 07:24:40 to 07:25:00 UTC". */
const char *window_shown(struct arena *arena, const struct report *window);
/* One of the report's incidents: "07:24:45 to 07:24:59 UTC  waited for the disk (87%)". */
const char *incident_shown(struct arena *arena, const struct report *report, const struct incident *incident);
/* A time in nanoseconds since 1970, in UTC: "2026-01-31 12:00:59". */
const char *time_shown(struct arena *arena, uint64_t time, bool with_seconds);
/* The line below a report's title: "complete, profile default, cgroup backend, started ...". */
const char *run_summary(struct arena *arena, const struct report *report);

/* The numbers that are missing or estimated for one reason. */
struct remark {
    const char *reason;
    strings names;
    bool names_all;         /* list every name; set once any of the numbers is not merely unsupported */
    strings machine_limits; /* "no PMU" and "cgroup v1", whose reasons share one remark */
};

typedef LIST(struct remark) remark_list;

/* "no PMU" or "cgroup v1" if that is what `reason` is about; else NULL. `reason` may be NULL. */
const char *machine_limit_of(const char *reason);
/* Adds `name` to the remark for `reason`, creating it if need be. Copies neither string. Ignores a NULL `reason`. */
void remarks_add(struct arena *arena, remark_list *remarks, const char *name, enum status status, const char *reason);
/* "PREFIX NAMES: REASON"; or for what the machine lacks, a short line without the prefix that points to `doctor`. */
const char *remark_shown(struct arena *arena, const char *prefix, const struct remark *remark);
/* The lines below a report: its outcome, signal, set-up and steal time, then each remark, then its notes. */
strings report_remarks(struct arena *arena, const struct report *report);
typedef LIST(double) rate_list;
/*
 * The rate per second in each step of the timeline; a last step of under half joins the one before. Empty below 3
 * steps.
 */
rate_list event_rates(struct arena *arena, const struct report *report, const struct number *event);
