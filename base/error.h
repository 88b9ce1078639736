/*
 * Errors. Throughout the project, a function that takes a struct error returns -1 or NULL when it fails, and leaves a
 * message for people in that struct, which the caller owns. After a success the struct's contents are undefined.
 */
#pragma once

#include "base/arena.h"

struct error {
    int code; /* the errno of the call that failed, or 0; never set to mean anything else */
    char message[768];
    bool is_usage; /* the cause is what the user typed; only fail_as_usage sets it */
};

/* Replaces the message, and clears `code`. In all three functions, an argument may point into the old message. */
void error_set(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Replaces the message, appends ": " and the text of errno, and stores errno in `code`. Preserves errno. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Puts the formatted text and ": " before the message, and keeps `code`. */
void error_add_context(struct error *error, const char *format, ...) PRINTF(2, 3);

/* These call the functions above and evaluate to -1, for `return fail(...)`. */
#define fail(error, ...) (error_set(error, __VA_ARGS__), -1)
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), -1)
#define fail_within(error, ...) (error_add_context(error, __VA_ARGS__), -1)
#define fail_as_usage(error, ...) (error_set(error, __VA_ARGS__), (error)->is_usage = true, -1)
