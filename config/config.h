/* The configuration file, its defaults, and the profiles. */
#pragma once

#include "base/json.h"

enum backend { BACKEND_AUTO, BACKEND_CGROUP, BACKEND_SHARED, BACKEND_TASK };

enum choice { CHOICE_AUTO, CHOICE_NO, CHOICE_YES };

const char *backend_name(enum backend backend);

/* A metric or group by name, or a definition in perf's JSON form. */
struct profile_metric {
    const char *name;
    const struct json *definition;
};

/* The kernel's filter for the tracepoints of one of a profile's lists. */
struct event_filter {
    size_t list;
    const char *expression;
};

struct profile {
    const char *name, *description;
    strings events; /* each a list as perf's -e takes it */
    LIST(struct profile_metric) metrics;
    LIST(struct event_filter) filters;
};
typedef LIST(struct profile) profile_list;

struct config {
    const char *path; /* NULL if no file was read */
    const char *report_dir, *run_dir, *tables_dir, *bpf_dir;
    const char *attribution_dir; /* in no file: where a command has loaded attribution for itself; or NULL */
    enum backend backend;
    bool strict, allow_annotation_events, verbose;
    bool attribution;
    enum choice name_neighbours;
    uint64_t checkpoint_ns, linger_ns;
    uint64_t report_mode;
    uint64_t max_fds_per_container, max_fds_per_node, max_state_bytes, max_events;
    uint64_t max_reports, max_report_age_ns, shared_max_containers;
    profile_list profiles; /* the file's own */
    strings warnings;      /* unknown keys */
    bool rootless;
    bool is_broken; /* its file has a mistake, so any setting may be a default in place of the one meant */
};

/*
 * `path` may be NULL. After an error the configuration still holds the defaults and every sound setting, so that a
 * report of the failure goes where it is expected.
 */
int config_load(struct arena *arena, const char *path, struct config *config, struct error *error);
/* The same from the text of config_encode, in place of a file. */
int config_decode(struct arena *arena, const char *json, struct config *config, struct error *error);
/* Every setting as JSON, so that another process comes to the same configuration. */
const char *config_encode(struct arena *arena, const struct config *config);
/* Applies a parsed file over what `config` holds. */
int config_apply(struct arena *arena, const struct json *root, struct config *config, struct error *error);

/* Whether the file has no mistake and no unknown or repeated key, any of which may hide a setting that was meant. */
bool config_is_understood(const struct config *config);
/* Whether a container's name may stand in other containers' reports, and theirs in its own. */
bool config_allows_naming(const struct config *config, bool is_in_kubernetes);

/* Sets the defaults, and returns where the file is looked for. */
const char *config_defaults(struct arena *arena, struct config *config);
/* A rootless user's XDG directory, such as ("XDG_CONFIG_HOME", ".config"). */
const char *xdg_directory(struct arena *arena, const char *variable, const char *under_home);

/* The file's, then the built-in ones that it does not replace. */
profile_list config_profiles(struct arena *arena, const struct config *config);
int config_profile(struct arena *arena, const struct config *config, const char *name, struct profile *profile,
                   struct error *error);
/* NULL if that list has none. */
const char *profile_filter(const struct profile *profile, size_t list);
/* Adds the metrics of a list as perf's -M takes it. */
void profile_add_metrics(struct arena *arena, struct profile *profile, const char *list);
