/* Turns a finished recording into a run's tables, each with its status. */
#pragma once

#include "stacks/recording.h"

table_list results_of_recording(struct recording *recording);
/* The same tables without values, for a recording that did not take place. */
table_list results_of_failure(struct arena *arena, const struct stack_request *request, enum status status,
                              const char *reason);
