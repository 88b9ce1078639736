/* Reads containerd's effective configuration: its files, with their imports, defaults and migrations. */
#pragma once

#include "base/json.h"
#include "engine/daemon.h"

#define CONTAINERD_DIRECTORY "/etc/containerd"

/* One of CRI's runtimes, which a pod selects by its RuntimeClass. */
struct cri_runtime {
    const char *name;
    strings keys;                 /* the path of its TOML table, below the CRI plugin's */
    const char *type, *base_spec; /* NULL if not set */
    strings pod_annotations;
};

struct config_file {
    const char *path;
    const struct json *root; /* NULL if it cannot be read */
};

struct containerd_config {
    struct daemon daemon;
    const char *address;
    /* What "containerd config dump" prints; NULL for an image, or if that fails. */
    const struct json *effective;
    LIST(struct config_file) files;    /* the main one, then its imports in their order */
    LIST(struct cri_runtime) runtimes; /* the default one first */
    strings import_directories;        /* the directories of the imports that have a wildcard */
    bool lacks_cri;
};

/*
 * Loads the running daemon's configuration, or else the default file. `root` is an image's directory, or "". Fails if
 * containerd cannot dump its configuration; `config` is then still filled in from the files, as it is for an image.
 */
int containerd_config_load(struct arena *arena, const char *root, struct containerd_config *config,
                           struct error *error);

/* Where in containerd's files a runtime's settings belong. */
struct table_location {
    const char *path;
    const char *header;
    unsigned line;            /* where that table begins; 0 if the file lacks it */
    const char *version_line; /* the first line that an empty file needs; else NULL */
};

struct table_location containerd_locate_table(struct arena *arena, const struct containerd_config *config,
                                              const struct cri_runtime *runtime);
/* Whether the main file has version 1 under containerd 2, which starts but ignores the file's CRI settings. */
bool containerd_file_is_obsolete(const struct containerd_config *config);
/* Whether a pod's oci-perf/ annotations reach its containers. */
bool runtime_passes_annotations(const struct cri_runtime *runtime);
