/* Removes old reports from the store. A process skips this work while another holds the directory's flock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct retention {
    uint64_t most, oldest_ns; /* the greatest number of reports, and the greatest age; 0 for no limit */
};

/* Removes up to `budget` of the oldest reports beyond the limits, and returns how many. Other files are kept. */
size_t retention_apply(int dir, struct retention retention, size_t budget);
/* Calls retention_apply with a probability that falls as the store grows, so that the average cost is constant. */
void retention_apply_sometimes(int dir, struct retention retention);
