/* The forms in which reports are shown. In every one, a tenant's names stay text. */
#pragma once

#include "report/report.h"

struct format_options {
    bool colour;
    bool as_list;     /* JSON: an array even for one report */
    bool continued;   /* CSV: the heading has been written */
    bool cadvisor;    /* Prometheus: cAdvisor's names */
    double timestamp; /* perf's formats: above 0, the seconds that lead each line of an interval */
};

typedef void formatter(struct text *out, report_list reports, const struct format_options *options);

#define FORMAT_NAMES "table, json, perf-csv, perf-json, csv, prometheus, html"
/* NULL for an unknown name. */
formatter *format_find(const char *name);

formatter format_table, format_json, format_perf_csv, format_perf_json, format_csv, format_prometheus, format_html;

/* Starts a family of Prometheus samples. */
void prometheus_family(struct text *out, const char *name, const char *type, const char *help);

/* The event beside which a metric is shown: the first that it reads. -1 if none. */
ptrdiff_t metric_home(const struct report *report, const struct report_metric *metric);
/* An event's value and unit as a person reads them: clocks are in ms. */
const char *event_shown(struct arena *arena, const struct report_event *event, const char **unit);
/* "complete, 1.2 s, profile default, cgroup backend, started ...". */
const char *run_summary(struct arena *arena, const struct report *report);

/* The names of the numbers that are missing or estimated for one reason. */
struct remark {
    const char *reason;
    strings names;
};
typedef LIST(struct remark) remark_list;
void remarks_add(struct arena *arena, remark_list *causes, const char *reason, const char *name);

/* One line for each reason why numbers are missing or estimated, with the names that it applies to; then the notes. */
strings report_remarks(struct arena *arena, const struct report *report);
/* The event's rate in each point of the timeline; none if the shape is not known. */
typedef LIST(double) rate_list;
rate_list event_rates(struct arena *arena, const struct report *report, const struct report_event *event);
