/* Starts other programs, and handles their command lines, output and exit status. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

/* Starts `command`, found through PATH, with `fds` as stdin, stdout and stderr. The caller must reap the pid. */
pid_t child_start_on(struct arena *arena, strings command, const int fds[3], struct error *error);
/* Turns a status from wait(2) into a shell's: the exit code, or 128 plus the number of the fatal signal. */
int child_exit_status(int wait_status);
/* Runs a NULL-terminated `command`, and returns its trimmed output; NULL unless it starts and exits with 0. */
const char *child_output(struct arena *arena, const char *const *command);
/* What child_run feeds to a program, and where it appends the output. NULL stands for /dev/null. */
struct child_streams {
    const struct text *input;
    struct text *output, *errors;
};

/* Runs `command`, and returns its child_exit_status. Kills it and fails at `deadline_ns` on CLOCK_MONOTONIC. */
int child_run(strings command, struct child_streams streams, uint64_t deadline_ns, struct error *error);
#define SHELL_OPERATORS "&|;<>"
/*
 * Splits `line` into `words` as a shell does, but expands nothing. `with_operators`, unless NULL, gets the index of
 * each word that has one of SHELL_OPERATORS outside quotes. Fails if a quote is not closed.
 */
int command_split(struct arena *arena, const char *line, strings *words, indexes *with_operators, struct error *error);
/* The path of the executable `name` in an absolute directory of PATH, or NULL. */
const char *program_path(struct arena *arena, const char *name);
/* Blocks the signals in a list that ends with 0. Returns a signalfd that the caller owns, or -1 with errno set. */
int signals_open(const int *numbers);
