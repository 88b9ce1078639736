/* The trial container that `doctor` runs to prove that an engine calls the hook. It needs no image or network. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define TRIAL_PROGRAM "/trial"

struct trial {
    struct arena *arena;
    const char *name;      /* unique to this trial */
    const char *directory; /* for an engine's files; removed afterwards */
    const char *rootfs;    /* holds TRIAL_PROGRAM, which exits at once */
    const char *id;        /* set once the container exists */
};

/* Creates, runs and removes the container with `client` (podman or docker). `arguments` end with the image. */
int trial_run(struct trial *trial, strings client, strings arguments, struct error *error);
