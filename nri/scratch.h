/*
 * Memory for the runtime's messages, which carry every container's environment, secrets included. It is left out of
 * core dumps, has a fixed size, and is wiped after each use.
 */
#pragma once

#include "base/error.h"

struct scratch {
    unsigned char *bytes; /* NULL if it is closed */
    size_t size, used;
};

/* Only the pages that are used take memory. */
int scratch_open(struct scratch *scratch, size_t size, struct error *error);
void scratch_close(struct scratch *scratch);
/* NULL when it is full. */
void *scratch_take(struct scratch *scratch, size_t size);
void scratch_wipe(struct scratch *scratch);
