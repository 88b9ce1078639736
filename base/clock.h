/* Reads clocks, and parses and formats times. Times and durations are in nanoseconds. */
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
/* A timeout for poll(2) that lasts until `deadline` on CLOCK_MONOTONIC. It is rounded up, and never negative. */
int milliseconds_until(uint64_t deadline);
/* Returns early if a signal handler runs. */
void sleep_ns(uint64_t duration);

/* Formats a time since the epoch as RFC 3339 in UTC, to the microsecond. */
const char *time_format(struct arena *arena, uint64_t time);
/* Parses RFC 3339, or a date alone; a missing zone means UTC. Returns false for anything else, and for NULL. */
bool time_parse(const char *string, uint64_t *time);

/* Parses HH:MM[:SS], with a zone as in RFC 3339 or else in UTC, as the first such time that is not before `earliest`.
 */
bool time_of_day_parse(const char *string, uint64_t earliest, uint64_t *time);

/* Formats a duration for people, such as "850 ms", "12.5 s" or "3 h 20 min". */
const char *duration_format(struct arena *arena, uint64_t duration);
/* Parses a number followed by ms, s, m, min, h or d. Returns false for anything else, or a negative number. */
bool duration_parse(const char *string, uint64_t *duration);
uint64_t timespec_ns(struct timespec time);
