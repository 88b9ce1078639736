/* The keeper is the process that holds a run's perf fds. It writes checkpoints, and the report when the run ends. */
#pragma once

#include "run/start.h"

/* Blocks the signals that a keeper reads. Call before start_counting, after which other processes may send them. */
void keeper_block_signals(void);
/* Acts as the run's keeper until the run is over. The process is sandboxed by then, and the caller must _exit. */
void keeper_run(struct start *start);
