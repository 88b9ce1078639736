/* The one error convention: a function returns -1 (or NULL) and leaves a message in its caller's struct error. */
#pragma once

#include "base/arena.h"

struct error {
    int code; /* the errno of the call that failed, or 0; never set to mean anything else */
    char message[768];
};

void error_set(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Appends the text of errno, and keeps errno. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Puts "context: " before the message. */
void error_add_context(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Each is -1, for `return fail(...)`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), -1)
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), -1)
#define fail_within(error, ...) (error_add_context(error, __VA_ARGS__), -1)
