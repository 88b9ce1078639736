/* From what a user writes to what the kernel is given. */
#pragma once

#include "pmu/event.h"

/* Appends a list's events. What cannot be counted is appended too, with its status and reason. */
void events_parse(struct event_context *context, const char *list, event_list *events);

/* task-clock or cpu-clock. */
bool event_is_clock(const struct event *event);
/* Whether two events count the same thing. */
bool events_equal(const struct event *a, const struct event *b);
