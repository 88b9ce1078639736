/*
 * Keeps secrets on a container's command line out of reports and messages. A secret is the value of an environment
 * variable, unless it is a short number, or an argument that looks like a credential. docs/comparing.md lists those.
 */
#pragma once

#include "engine/run_arguments.h"

/* The start of the text that stands for a secret. */
#define HIDDEN_MARK "[hidden"

/* The secrets that have been hidden so far. Start with the first two members. */
struct secrets {
    struct arena *arena;
    bool are_numbered; /* as "[hidden-2]", with one number for each value, so that sides can be told apart */
    strings values;
};

/* A copy of the options and the job, with each secret replaced. It is for showing: it has no `words` to run. */
struct run_arguments secrets_hide_arguments(struct secrets *secrets, const struct run_arguments *arguments);
/* A copy of a container's or an engine's output, without the values that have been hidden so far. */
const char *secrets_hide_output(const struct secrets *secrets, const char *output);
