/* How a container's first process ended. */
#pragma once

#include <stdbool.h>

struct exit_state {
    enum { EXIT_NOT_KNOWN, EXIT_BY_CODE, EXIT_BY_SIGNAL } how;
    unsigned number;                                                  /* the exit code or the signal */
    enum { STOPPER_NOT_KNOWN, STOPPER_ENGINE, STOPPER_NONE } stopper; /* who asked the process to end */
};

/* Shells and conmon report death by signal N as exit code 128 + N. */
enum { SHELL_SIGNAL_BASE = 128 };

/* Converts a status from wait(2). A negative status gives EXIT_NOT_KNOWN. */
struct exit_state exit_state_of(int wait_status);
/* Whether the exit is known, and is anything but code 0. */
bool exit_is_nonzero(struct exit_state exit);
/* The signal that ended the process, or that its exit code stands for in a shell; 0 if there is none. */
unsigned exit_signal(struct exit_state exit);
