/* Times and durations, in nanoseconds. */
#pragma once

#include "base/arena.h"

#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

uint64_t clock_ns(clockid_t clock);
uint64_t monotonic_ns(void);
/* For poll: rounded up, and 0 once the deadline has passed. */
int milliseconds_until(uint64_t deadline);
void sleep_ns(uint64_t duration);

/* RFC 3339 in UTC, to the microsecond. */
const char *time_format(struct arena *arena, uint64_t time);
/* RFC 3339, or a date alone. A missing zone is UTC. */
bool time_parse(const char *string, uint64_t *time);

/* "850 ms", "12.5 s", "3 h 20 min". */
const char *duration_format(struct arena *arena, uint64_t duration);
/* A number with one of ms, s, m, h, d. */
bool duration_parse(const char *string, uint64_t *duration);
uint64_t timespec_ns(struct timespec time);
