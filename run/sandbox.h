/* The keeper's confinement. It cannot be left. */
#pragma once

#include "base/error.h"

/* Directory fds, each of which may be -1. The first two are replaced: only through them can anything be written. */
struct sandbox {
    int run, reports;
    int runs;   /* the run's parent, from which an empty directory may be removed; closed if that cannot be confined */
    int cgroup; /* may be read */
};

/* Takes every step that it can, and reports the first that failed. */
int sandbox_enter(struct sandbox *sandbox, struct error *error);
