/* Formats a window of the node's activity as the JSON of the Node's annotation oci-perf/summary. */
#pragma once

#include "node/window.h"

/*
 * Summarizes `window` up to `end_ns` (CLOCK_MONOTONIC), naming at most `top` containers. Leaves out containers, then
 * resources, then metrics, until the text fits in `room` bytes.
 */
const char *window_summary(struct arena *arena, struct window *window, uint64_t end_ns, size_t top, size_t room);
/* Whether two summaries differ by more than noise, which for a measured value is 10% or 0.01. */
bool summaries_differ(const char *a, const char *b);
