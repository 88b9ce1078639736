/* Lists such as "0,2-7", which sysfs uses for CPUs and for the bits of a field. */
#pragma once

#include "base/arena.h"

/* Ascending, each number once. */
typedef LIST(int) ranges;

/* False for bad syntax or a number above `largest`. An empty string is an empty list. */
bool ranges_parse(struct arena *arena, const char *string, int largest, ranges *numbers);
const char *ranges_format(struct arena *arena, ranges numbers);
bool ranges_contain(ranges numbers, int number);
bool ranges_equal(ranges a, ranges b);
ranges ranges_intersect(struct arena *arena, ranges a, ranges b);
ranges ranges_union(struct arena *arena, ranges a, ranges b);

enum { LARGEST_CPU = 16383 };
