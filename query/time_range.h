/* A range of wall-clock time, as a person types it. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* 0 stands for no bound. */
struct time_range {
    uint64_t since, until;
};

/*
 * Each text is NULL, an age, a time of day, a date or an RFC 3339 time. A time of day is the latest one up to `now`;
 * for `until`, it is the first after `since` if that is given. Fails, as a mistake of usage, also if `until` comes
 * first.
 */
int time_range_parse(const char *since, const char *until, uint64_t now, struct time_range *range, struct error *error);
