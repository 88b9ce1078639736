/* Reads the configuration file, and provides its defaults and the profiles, which say what to count. */
#pragma once

#include "base/json.h"

enum backend { BACKEND_AUTO, BACKEND_CGROUP, BACKEND_SHARED, BACKEND_TASK };

enum choice { CHOICE_AUTO, CHOICE_NO, CHOICE_YES };

const char *backend_name(enum backend backend);

/* A metric or group by name, in which case `definition` is NULL; or a metric defined in perf's JSON form. */
struct profile_metric {
    const char *name;
    const struct json *definition;
};

/* A kernel filter for the tracepoints in one item of a profile's `events`. */
struct event_filter {
    size_t list; /* the index of that item */
    const char *expression;
};

struct profile {
    const char *name, *description;
    strings events; /* each a list as perf's -e takes it */
    LIST(struct profile_metric) metrics;
    LIST(struct event_filter) filters;
};
typedef LIST(struct profile) profile_list;

/* docs/configuration.md describes the settings. */
struct config {
    const char *path; /* NULL if no file was read */
    const char *report_dir, *run_dir, *tables_dir, *bpf_dir;
    const char *attribution_dir; /* not a setting: where a command has pinned its own attribution programs; or NULL */
    enum backend backend;
    bool strict, allow_annotation_events, verbose;
    enum choice attribution; /* "auto" means for the runs of the shared backend */
    enum choice name_neighbours;
    uint64_t checkpoint_ns, linger_ns;
    uint64_t report_mode;
    uint64_t max_fds_per_container, max_fds_per_node, max_state_bytes, max_events;
    uint64_t max_reports, max_report_age_ns, shared_max_containers;
    profile_list profiles; /* only those that the file defines */
    strings warnings;      /* of unknown and repeated keys */
    bool rootless;
    bool is_broken; /* the file has an error, so any setting may hold its default by accident */
};

/*
 * Loads `path`; if that is NULL, $OCI_PERF_CONFIG, or else the default file, which need not exist. Fails for an
 * unreadable file, bad JSON or a bad value. `config` then still holds the defaults and every valid setting, so that a
 * report of the failure goes to the expected directory.
 */
int config_load(struct arena *arena, const char *path, struct config *config, struct error *error);
/* Like config_load, but from the text that config_encode returned. */
int config_decode(struct arena *arena, const char *json, struct config *config, struct error *error);
/* Every setting and profile as one line of JSON, to hand this configuration to another process. */
const char *config_encode(struct arena *arena, const struct config *config);
/* Applies a parsed file, which must outlive `config`. Goes on after a bad value, and fails with the first. */
int config_apply(struct arena *arena, const struct json *root, struct config *config, struct error *error);

/* Whether the file has no error and no unknown or repeated key, any of which may hide an intended setting. */
bool config_is_understood(const struct config *config);
/* Whether a container and its neighbours may be named in each other's reports, by `name_neighbours`. */
bool config_allows_naming(const struct config *config, bool is_in_kubernetes);

/* Resets `config` to the defaults for this user, and returns the path of the default file. */
const char *config_defaults(struct arena *arena, struct config *config);
/* The environment's `variable` if that is an absolute path; else `under_home` in the user's home directory. */
const char *xdg_directory(struct arena *arena, const char *variable, const char *under_home);

/* The file's profiles, then the built-in profiles that the file does not replace. */
profile_list config_profiles(struct arena *arena, const struct config *config);
/* Sets `profile` to the file's or the built-in profile called `name`. Fails if there is neither. */
int config_profile(struct arena *arena, const struct config *config, const char *name, struct profile *profile,
                   struct error *error);
/* The filter for profile->events.items[list], or NULL. */
const char *profile_filter(const struct profile *profile, size_t list);
/* Appends the metrics and groups named in `list`, as perf's -M takes it. */
void profile_add_metrics(struct arena *arena, struct profile *profile, const char *list);
