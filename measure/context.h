/* What the code in measure/ needs from the command that calls it. */
#pragma once

#include "base/file.h"
#include "base/log.h"
#include "config/config.h"
#include "pmu/machine.h"

/* A function that takes a context allocates in its arena. On failure it returns -1, and sets its error. */
struct context {
    struct arena *arena;
    const struct config *config;
    struct machine *machine;
    struct error *error;
    bool has_fallen_short; /* a warning has said that a result was not stored or written; the command must not exit 0 */
};
