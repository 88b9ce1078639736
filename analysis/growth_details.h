/*
 * What lies below a culprit: the system calls, the page faults or the library function in
 * which its stacks have grown.
 */
#pragma once

#include "analysis/growth.h"

/* Shares of a rise. One culprit, or a few together, must explain most of it. */
#define MOST_OF_IT 0.5
#define LEAST_PART 0.15

/* `phrase`, followed by such a detail if one explains the growth of `stacks`: ", mostly in memcpy (libc.so.6)". */
const char *with_details(const struct growth *growth, const char *phrase, stack_list stacks);
/* How many more B has of the process or system call `name` in a table of that type, if that is a clear rise; else 0. */
double extra_count(const struct growth *growth, const struct table_type *type, const char *name);
/* With two significant digits, since such a count is a mean and may include the runtime's set-up. */
const char *count_shown(struct arena *arena, double count);
