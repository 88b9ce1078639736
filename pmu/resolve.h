/* Resolves an event list, as perf's -e takes it, into the encodings that perf_event_open(2) needs. */
#pragma once

#include "pmu/event.h"

/* Appends the events of `list`, which must outlive them. Refused events are appended too, with a reason. */
void events_parse(struct event_context *context, const char *list, event_list *events);

/* Whether the event is task-clock or cpu-clock. */
bool event_is_clock(const struct event *event);
/* Whether two events count the same thing, whatever their groups and scheduling modifiers. */
bool events_equal(const struct event *a, const struct event *b);
