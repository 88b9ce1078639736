/* Gives each repeat of a command the same standard input, or refuses the command if that is impossible. */
#pragma once

#include "measure/context.h"

struct repeat_input {
    enum {
        INPUT_INHERITED, /* unchanged, as for a single run */
        INPUT_REWOUND,   /* a file, from the same offset each time */
        INPUT_EMPTY,
    } kind;
    off_t offset;
};

/*
 * Chooses `input->kind`, and fails for input that only one run could read. With `is_known_to_be_read`, that is any
 * terminal or open pipe. Without, it is only a pipe that holds data, so the caller checks again after each run.
 */
int repeat_input_check(struct context *context, bool is_known_to_be_read, struct repeat_input *input);
/* Returns an fd for the next run's standard input, which the caller closes. Fails if the file cannot be rewound. */
int repeat_input_open(const struct repeat_input *input, struct error *error);
