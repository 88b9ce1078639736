#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void compose(struct error *error, int code, const char *cause, const char *format, va_list arguments)
{
    struct error composed = {.code = code}; /* the arguments may point into the old message */

    vsnprintf(composed.message, sizeof composed.message, format, arguments);
    if (cause) {
        strncat(composed.message, ": ", sizeof composed.message - strlen(composed.message) - 1);
        strncat(composed.message, cause, sizeof composed.message - strlen(composed.message) - 1);
    }
    *error = composed;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(error, 0, NULL, format, arguments);
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int code = errno;
    va_list arguments;

    va_start(arguments, format);
    compose(error, code, strerror(code), format, arguments);
    va_end(arguments);
    errno = code;
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(error, error->code, error->message, format, arguments);
    va_end(arguments);
}
