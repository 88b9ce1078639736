/* A report as JSON, which docs/report.schema.json describes. */
#pragma once

#include "model/copy.h"

/* Writes the members, not the braces around them. */
void report_put_members(struct json_writer *writer, const struct report *report);
void report_put(struct json_writer *writer, const struct report *report);
/* The report points into the tree. */
int report_from_json(struct arena *arena, const struct json *root, struct report *report, struct error *error);
/* The report that a file holds, or each of its list as it is read. */
int report_load_each(const char *path, report_visitor *visit, void *context, struct error *error);
int report_load(struct arena *arena, int dir, const char *path, struct report *report, struct error *error);
