/* Numbers and sizes as people read them. Each result is allocated in `arena`. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* With commas between the thousands: "1,234,567". */
const char *number_grouped(struct arena *arena, uint64_t number);
/* With commas, and with about four significant digits if the number is below 1,000: "12.35". */
const char *number_rounded(struct arena *arena, double number);
/* With three significant digits and an SI prefix: "12.3M". */
const char *number_short(struct arena *arena, double number);
/* With three significant digits and a binary prefix: "40 MiB". */
const char *bytes_format(struct arena *arena, double bytes);
