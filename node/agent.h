/* The agent at work: it sweeps, annotates, and keeps its other parts running. */
#pragma once

#include "node/options.h"

/* Until `stop_fd` is readable, or with --once for one round. */
int agent_run(const struct options *options, int stop_fd, struct error *error);
