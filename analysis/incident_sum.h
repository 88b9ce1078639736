/* Merges the incidents of many runs into the bounded lists of a sum. */
#pragma once

#include "model/report.h"

/* Adds those of `run`, which may be a sum itself, to `total`. Start with all zero. Keeps no pointer into `run`. */
void incidents_add(struct interner *interner, struct incidents *total, const struct report *run);
