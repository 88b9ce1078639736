/* The process that holds a run's counters: it checkpoints them, sees the container end, and writes the report. */
#pragma once

#include "run/start.h"

/* Call before the run is recorded: from then on these signals may come, and must wait to be read. */
void keeper_block_signals(void);
/* Returns when the run is over. The process is sandboxed by then, and can do little but _exit. */
void keeper_run(struct start *start);
