/* What a task's counters miss because the kernel detaches them before the task has finished exiting. */
#pragma once

#include "counters/open_result.h"

enum exit_loss { LOSES_NOTHING, LOSES_A_SWITCH, LOSES_KERNEL_TIME };

/* Roughly the CPU time that a small process uses after its counters have been detached. */
enum { EXIT_COST_NS = 100000 };

/* What `event`, which must have an encoding, misses at each exit. */
enum exit_loss exit_loss_of(const struct event *event, struct open_result opening);
