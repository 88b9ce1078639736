/* containerd's configuration as it prints it: with its defaults, its imports and its migrations. */
#pragma once

#include "base/json.h"
#include "engine/daemon.h"

#define CONTAINERD_DIRECTORY "/etc/containerd"

/* What a pod's runtime class chooses. */
struct cri_runtime {
    const char *name;
    strings keys;                 /* of its table, below the plugin's */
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
    const struct json *effective;
    LIST(struct config_file) files;    /* the main one, then its imports in their order */
    LIST(struct cri_runtime) runtimes; /* the default one first */
    strings import_directories;        /* of its patterns */
    bool lacks_cri;
};

/*
 * That of the daemon if it runs, and else that of the usual file. For an image under `root`, or after an error, it has
 * all but `effective`, and the runtimes are those that the files name.
 */
int containerd_config_load(struct arena *arena, const char *root, struct containerd_config *config,
                           struct error *error);

/* Where a runtime's settings belong. */
struct table_place {
    const char *path;
    const char *header;
    unsigned line;            /* at which the file has that table; 0 if it has none */
    const char *version_line; /* that the file must begin with, since it says nothing yet; or NULL */
};

struct table_place containerd_table_place(struct arena *arena, const struct containerd_config *config,
                                          const struct cri_runtime *runtime);
/* containerd 2 starts with a file of version 1, but ignores what that says of CRI. */
bool containerd_file_is_obsolete(const struct containerd_config *config);
/* Whether a pod's oci-perf/ annotations reach its containers. */
bool runtime_passes_annotations(const struct cri_runtime *runtime);
