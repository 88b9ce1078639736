/* The keeper's confinement. It cannot be left. */
#pragma once

#include "base/error.h"

/* Directory fds, any of which sandbox_enter may replace. Only `run` and `lock` cannot be -1. */
struct sandbox {
    int run, reports; /* only through these can anything be written */
    int runs; /* the run's parent, from which an empty directory may be removed; closed if that cannot be confined */
    int lock; /* only stays open, for the flock on it */
    int *readable[5];                     /* each may be NULL */
    bool allows_bpf;                      /* to use the maps and programs that are open already */
    void (*between_steps)(void *context); /* may be NULL; for what cannot wait until all are taken */
    void *context;
};

/* Takes every step that it can, and reports the first that failed. */
int sandbox_enter(struct sandbox *sandbox, struct error *error);
