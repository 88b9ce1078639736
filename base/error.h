/* The one error convention: a function returns -1 (or NULL) and leaves a message in its caller's struct error. */
#pragma once

#include "base/arena.h"

struct error {
    int code; /* an errno value, or 0 */
    char message[768];
};

void error_set(struct error *error, int code, const char *format, ...) PRINTF(3, 4);
/* Appends the text of errno, and keeps errno. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Puts "context: " before the message. */
void error_add_context(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Each is -1, for `return fail(...)`. */
#define fail(error, ...) (error_set(error, 0, __VA_ARGS__), -1)
#define fail_with(error, code, ...) (error_set(error, code, __VA_ARGS__), -1)
#define fail_errno(error, ...) (error_set_errno(error, __VA_ARGS__), -1)
#define fail_within(error, ...) (error_add_context(error, __VA_ARGS__), -1)
