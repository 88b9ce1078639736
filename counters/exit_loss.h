/* The kernel takes a task's own counters before the task has finished exiting. */
#pragma once

#include "counters/opening.h"

/* What an event loses by that. */
enum exit_loss { LOSES_NOTHING, LOSES_A_SWITCH, LOSES_KERNEL_TIME };

/* Roughly what the rest of a small process's exit takes. */
enum { EXIT_COST_NS = 100000 };

enum exit_loss exit_loss_of(const struct event *event, struct opening opening);
