/* Prepares a request for the recorder of stacks. */
#pragma once

#include "measure/context.h"
#include "stacks/request.h"

/* `event` is as -e takes it, or NULL for CPU time alone. Fails if the symbolizer is missing, or for an unfit event. */
int stack_request_make(struct context *context, const char *event, struct stack_request *request);
