/* The annotation oci-perf/summary. */
#pragma once

#include "node/window.h"

/* Leaves out containers, then resources, then metrics, until it fits in `room` bytes. `end_ns` is monotonic. */
const char *window_summary(struct arena *arena, struct window *window, uint64_t end_ns, size_t top, size_t room);
/* Whether two summaries differ by more than the wander of their numbers. */
bool summaries_differ(const char *a, const char *b);
