/* The status of a number or table: whether it has a value, and how far that value can be trusted. */
#pragma once

#include <stdbool.h>

/* Ordered from best to worst, so that MAX gives the worse of two. Only the first three come with a value. */
enum status {
    STATUS_COUNTED,     /* exact */
    STATUS_SCALED,      /* an estimate */
    STATUS_INCOMPLETE,  /* too low, or may be */
    STATUS_UNDEFINED,   /* such as a ratio whose divisor is 0 */
    STATUS_STARVED,     /* the event never got a hardware counter */
    STATUS_UNSUPPORTED, /* this machine cannot measure it */
    STATUS_DENIED,      /* this user may not measure it */
    STATUS_INVALID,     /* it was asked for wrongly, or was never read */
};

static inline bool status_has_value(enum status status)
{
    return status <= STATUS_INCOMPLETE;
}

/* The name that reports use, such as "scaled". The string is static. */
const char *status_name(enum status status);
/* The reverse. Returns false, and leaves `*status` alone, for NULL or an unknown name. */
bool status_parse(const char *name, enum status *status);
