/* Confines a keeper for good: to a few directories, with no capabilities, and under a seccomp filter. */
#pragma once

#include "base/error.h"

/* Directory fds, any of which sandbox_enter may replace. All but `run` and `lock` may be -1. */
struct sandbox {
    int run, reports; /* the only directories that can be written */
    int runs; /* the run's parent, from which an empty directory may be removed; closed if that cannot be confined */
    int lock; /* only stays open, for the flock on it */
    LIST(int *) readable;                 /* directories below which files can be read */
    bool allows_bpf;                      /* to use the maps and programs that are open already */
    void (*between_steps)(void *context); /* may be NULL; for work that cannot wait for all steps */
    void *context;
};

/* Takes every step that it can, even after a failure. The error is that of the first step that failed. */
int sandbox_enter(struct sandbox *sandbox, struct error *error);
