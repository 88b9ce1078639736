/* Finds podman's hook directories. Each version finds containers.conf by other rules, so podman itself is asked. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define PODMAN_SECTION "engine"

struct podman_conf {
    struct arena *arena;
    bool rootless;
    strings podman;         /* the command that runs podman; if empty, the default files are read */
    const char *root;       /* a prefix for the default files' paths, or "" */
    const char *named_file; /* from CONTAINERS_CONF or CONTAINERS_CONF_OVERRIDE; may be NULL */
};

/* Describes the podman that this process's PATH and environment select. */
struct podman_conf podman_conf_here(struct arena *arena, bool rootless);
/* The directory of containers.conf: /etc/containers, or a rootless user's own. */
const char *podman_conf_directory(const struct podman_conf *conf);
/* `named_file`, or else the default files in the order in which podman reads them. Some may not exist. */
strings podman_conf_files(const struct podman_conf *conf);
/* Sets `dirs` to the hook directories. Fails if podman fails or is remote, or if a file is malformed. */
int podman_conf_hook_dirs(const struct podman_conf *conf, strings *dirs, struct error *error);
/* The hook directories of the command `podman`, or by the files if that command fails. */
strings podman_hook_dirs(struct arena *arena, strings podman, bool rootless);
