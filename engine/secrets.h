/*
 * Keeps secrets on a container's command line out of reports and messages. A secret is an argument that looks like a
 * credential, or any environment variable's value other than a short number. docs/comparing.md has the rules.
 */
#pragma once

#include "engine/run_arguments.h"

/* The secrets that have been hidden so far. The caller sets `arena` and `are_numbered`. */
struct secrets {
    struct arena *arena;
    bool are_numbered; /* show "[hidden-2]", with a number for each value, so that differing values stay visible */
    strings values;
};

/* Copies `options` and `job` for display, with each secret replaced and remembered. `words` stays empty. */
struct run_arguments secrets_hide_arguments(struct secrets *secrets, const struct run_arguments *arguments);
/* Copies a container's or an engine's output, replacing each remembered secret of four bytes or more. */
const char *secrets_hide_output(const struct secrets *secrets, const char *output);
