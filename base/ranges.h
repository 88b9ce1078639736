/* Sets of small numbers, written like "0,2-7", as sysfs does for CPUs and for the bits of a field. */
#pragma once

#include "base/arena.h"

/* Ascending, each number once. */
typedef LIST(int) ranges;

/* Sets `numbers` from `string`; "" is the empty set. False for NULL, bad syntax, or a number above `largest`. */
bool ranges_parse(struct arena *arena, const char *string, int largest, ranges *numbers);
const char *ranges_format(struct arena *arena, ranges numbers);
bool ranges_contain(ranges numbers, int number);
bool ranges_equal(ranges a, ranges b);
ranges ranges_intersect(struct arena *arena, ranges a, ranges b);
ranges ranges_union(struct arena *arena, ranges a, ranges b);

enum { LARGEST_CPU = 16383 };
