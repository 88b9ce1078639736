/* The container with which `doctor` proves its answer. It needs no image from anywhere, and no network. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define TRIAL_PROGRAM "/trial"

struct trial {
    struct arena *arena;
    const char *name;      /* used by nothing else */
    const char *directory; /* for an engine's files; removed afterwards */
    const char *rootfs;    /* holds TRIAL_PROGRAM, which ends at once */
    const char *id;        /* set once the container exists */
};

/* For podman and Docker: creates the container with those arguments before its program, runs it, and removes it. */
int trial_run(struct trial *trial, strings client, strings arguments, struct error *error);
