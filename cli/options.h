/* The options that several commands share: what to count, which runs to select, and how to print counts. */
#pragma once

#include "analysis/groups.h"
#include "cli/cli.h"
#include "metrics/metric.h"
#include "plan/build.h"
#include "query/finder.h"
#include "render/printer.h"
#include "stacks/request.h"

/* clang-format off */
#define OPTIONS_PROFILE \
    {"events", 'e', "EVENTS", "events, as perf stat takes them; may be repeated"}, \
    {"filter", 0, "FILTER", "count the tracepoints of the last -e only where this holds, as in 'fd == 1'"}, \
    {"metrics", 'M', "METRICS", "metrics or groups of them, or NAME=FORMULA to define one; may be repeated"}, \
    {"detailed", 'd', NULL, "add cache events, as in perf; twice or three times for more"}, \
    {"profile", 'p', "NAME", "a named set of events and metrics, to which -e and -M add"}

#define OPTION_FORMULA \
    {"metrics", 'M', "NAME=FORMULA", "also compare this metric of the runs' numbers, such as a cost per request; may be repeated"}

/* For the commands that count. */
#define OPTIONS_RECORD \
    {"label", 0, "KEY=VALUE", "store a label with the runs, such as commit=4f2a; may be repeated"}, \
    {"attribution", 0, NULL, "say which commands used the CPU, and who had it while they waited; needs BPF"}

#define OPTION_STACKS \
    {"stacks", 0, "[=EVENT]", "say which functions used the CPU or caused EVENT, and what the container waited for"}

#define OPTIONS_ENGINE \
    {"podman", 0, "COMMAND", "use podman; COMMAND is its name or path, with any global options"}, \
    {"docker", 0, "COMMAND", "use Docker in the same way; the default if podman is not installed"}

#define OPTIONS_PRINTER \
    OPTION_FORMAT, \
    {"field-separator", 'x', "SEP", "print perf's CSV, with SEP between the fields"}, \
    {"json-output", 'j', NULL, "print perf's JSON lines"}, \
    {"interval", 'I', "MS", "print what was counted in every MS milliseconds"}, \
    {"delay", 'D', "MS", "leave out the first MS milliseconds"}

#define OPTIONS_CONTAINERS \
    {"name", 0, "GLOB", "only containers of that name"}, \
    {"image", 0, "GLOB", "only containers of that image; its registry and tag may be left out"}, \
    {"namespace", 0, "GLOB", "only pods in that namespace"}, \
    {"pod", 0, "GLOB", "only pods of that name"}, \
    {"digest", 0, "DIGEST", "only containers whose image's id or digest begins with DIGEST"}, \
    {"label", 0, "KEY=GLOB", "only runs with that label; may be repeated"}, \
    {"pod-uid", 0, "UID", "only that pod, and no earlier pod of the same name"}, \
    {"workload", 0, "GLOB", "only pods of that owner, such as deployment/shop or job/*"}

#define OPTION_BY {"by", 0, "KEY", "one of: " GROUP_KEYS}

#define OPTIONS_TIMES \
    {"since", 0, "TIME", "only runs that had not ended by TIME: an age such as 2h, a time of day in UTC, a date, or RFC 3339"}, \
    {"until", 0, "TIME", "only runs that had started by TIME"}
/* clang-format on */

/* Builds the profile that OPTIONS_PROFILE describe, or else "default". Fails for an unknown profile or bad syntax. */
int option_profile(struct cli *cli, struct profile *profile);
/* Parses each OPTION_FORMULA, for reports_add_metrics. Fails for bad syntax. */
int option_formulas(struct cli *cli, metric_list *metrics);
/* Plans the configuration's profile `name` for this machine. Fails as config_profile and plan_build do. */
int plan_of_profile(struct cli *cli, const char *name, struct plan *plan);
/* Sets up `printer` from OPTIONS_PRINTER, for the file `fd` as in cli_format_options. Fails for options that clash. */
int option_printer(struct cli *cli, int fd, struct printer *printer);
/*
 * Sets `request` from OPTION_STACKS; its `symbolizer` is NULL without that option. Fails if that clashes with
 * `printer`.
 */
int option_stacks(struct cli *cli, const struct printer *printer, struct stack_request *request);
/* Parses each --label. Fails for one that lacks a key or a value, or repeats a key. */
int option_labels(struct cli *cli, label_list *labels);
/* Sets `query` from OPTIONS_CONTAINERS and OPTIONS_TIMES, whichever the command has. Fails for a malformed value. */
int option_query(struct cli *cli, struct query *query);
/* Fails if OPTION_BY has an unknown key. */
int option_check_by(struct cli *cli);
/* Whether any of OPTIONS_CONTAINERS went into `query`. */
bool query_selects_containers(const struct query *query);
