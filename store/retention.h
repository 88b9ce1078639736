/* Removing old reports from the store. One process does so at a time, under an flock on the directory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct retention {
    uint64_t most, oldest_ns; /* 0 for no limit */
};

/* Removes the oldest of the store's own files beyond the limits, but at most `budget`. Returns how many. */
size_t retention_apply(int dir, struct retention retention, size_t budget);
/* Does so in a fraction of the calls that falls as the directory grows, so that the average cost stays the same. */
void retention_apply_sometimes(int dir, struct retention retention);
