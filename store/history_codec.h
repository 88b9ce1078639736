/* A report's history as JSON: for each number, an array with its amount in each step. */
#pragma once

#include "model/report.h"

/* Writes the member "history", if the report has one. Leaves out the last events if it would exceed 128 KiB. */
void history_put(struct json_writer *writer, const struct report *report);
/* Reads that member of `root`, after the report's numbers. A damaged history is left out. */
void history_get(struct arena *arena, const struct json *root, struct report *report);
