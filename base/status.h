/* What every number in a report comes with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From best to worst. Only the first three have a value. */
enum status {
    STATUS_COUNTED,
    STATUS_SCALED,
    STATUS_INCOMPLETE,
    STATUS_UNDEFINED,
    STATUS_STARVED,
    STATUS_UNSUPPORTED,
    STATUS_DENIED,
    STATUS_INVALID,
};

struct count {
    uint64_t value; /* raw, scaled up for the time that the event had no counter */
    uint64_t raw, enabled_ns, running_ns;
};

static inline bool status_has_value(enum status status)
{
    return status <= STATUS_INCOMPLETE;
}

const char *status_name(enum status status);
bool status_parse(const char *name, enum status *status);

/* What would pass 2^64 - 1 stays at that. */
void count_add(struct count *sum, const struct count *more);
bool count_has_overflowed(const struct count *count);
#define COUNT_OVERFLOW_REASON "it is too large for 64 bits, and stopped at the largest value that they hold"
/* The nearest value that a count can have. */
uint64_t count_round(double number);
/* a - b, or 0 if b is larger. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}
/* The share of its time, from 0 to 1, in which the event had a counter. */
double count_coverage(const struct count *count);
