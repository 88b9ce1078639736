/* Where podman looks for hooks. Each version has its own rules for finding containers.conf, so podman is asked. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define PODMAN_SECTION "engine"

struct podman_conf {
    struct arena *arena;
    bool rootless;
    strings podman;         /* the command to ask; with none, the usual files are read */
    const char *root;       /* goes before those */
    const char *named_file; /* that the environment puts in their place, or after them; may be NULL */
};

/* As this process's environment has it. */
struct podman_conf podman_conf_here(struct arena *arena, bool rootless);
/* The directory of containers.conf for this kind of user. */
const char *podman_conf_directory(const struct podman_conf *conf);
/* The usual ones, in the order in which podman reads them; some may not exist. */
strings podman_conf_files(const struct podman_conf *conf);
int podman_conf_hook_dirs(const struct podman_conf *conf, strings *dirs, struct error *error);
/* The same for some podman command, as well as can be told. */
strings podman_hook_dirs(struct arena *arena, strings podman, bool rootless);
