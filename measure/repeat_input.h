/* Standard input for a job that runs several times. Each run gets the same, or the command is refused. */
#pragma once

#include "measure/context.h"

struct repeat_input {
    enum {
        INPUT_INHERITED, /* as it is, which is the choice for a single run */
        INPUT_REWOUND,   /* a file, from the same offset each time */
        INPUT_EMPTY,
    } kind;
    off_t offset;
};

/*
 * Fails for input that only one run could read. If the job is known to read its input, that is any terminal and any
 * pipe that is still open. Otherwise it is a pipe with data in it, so the caller checks again after each run.
 */
int repeat_input_check(struct context *context, bool is_known_to_be_read, struct repeat_input *input);
/* An fd for the next run's standard input, which the caller closes. */
int repeat_input_open(const struct repeat_input *input, struct error *error);
