/* Running other programs. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

/* It starts with these fds as its standard input, output and error, and with no signal blocked. */
pid_t child_start_on(struct arena *arena, strings command, const int fds[3], struct error *error);
/* As a shell gives it: 128 plus the signal for one that was killed. */
int child_exit_status(int wait_status);
/* What it prints, trimmed; NULL if it cannot be run or fails. `command` ends with NULL. */
const char *child_output(struct arena *arena, const char *const *command);
/* Each may be NULL, for /dev/null. */
struct child_streams {
    const struct text *input;
    struct text *output, *errors;
};

/* Returns its exit status. One that has not ended by that monotonic time is killed, and that is an error. */
int child_run(strings command, struct child_streams streams, uint64_t deadline_ns, struct error *error);
#define SHELL_OPERATORS "&|;<>"
/*
 * Splits as a shell does, with its quotes and backslashes, but expands nothing. Unless `with_operators` is NULL, it
 * gets the index of each word that has one of SHELL_OPERATORS outside quotes, where a shell would have acted on it.
 */
int command_split(struct arena *arena, const char *line, strings *words, indexes *with_operators, struct error *error);
/* Where PATH has the program, or NULL. */
const char *program_path(struct arena *arena, const char *name);
/* A signalfd for the signals of a list that ends with 0, which are blocked. */
int signals_open(const int *numbers);
