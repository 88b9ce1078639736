/* Says when a run was mostly idle. That is no finding, since a healthy service is idle most of the time. */
#pragma once

#include "model/report.h"

/* One or two sentences, with what it waited for if it has `sleeps`; NULL unless it was mostly idle. */
const char *idle_shown(struct arena *arena, const struct report *whole);
