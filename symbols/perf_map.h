/*
 * Reads a perf map: the file /tmp/perf-PID.map, in which a JIT compiler lists its code as
 * lines of "START SIZE NAME".
 */
#pragma once

#include "symbols/names.h"

#include <stdio.h>

/*
 * Names the addresses that the map covers. A map has no times, so an address that it gives to two different functions
 * gets no name. Malformed lines are skipped, and so is a last line without its newline, which may be cut short.
 */
void perf_map_name(struct arena *arena, FILE *map, address_list addresses);
