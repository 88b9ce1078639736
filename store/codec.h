/* Reports as JSON, which docs/report.schema.json describes. */
#pragma once

#include "model/copy.h"

/* Writes the report's members, with its findings, into the JSON object that is open. */
void report_put_members(struct json_writer *writer, const struct report *report);
/* Writes the report as a whole object: a document, or an item of the array that is open. */
void report_put(struct json_writer *writer, const struct report *report);

/* The report points into `root`. Fails for JSON that is no report, a damaged one, or one of a later schema. */
int report_from_json(struct arena *arena, const struct json *root, struct report *report, struct error *error);
/* Reads a file that holds one report. `dir` is a directory fd or AT_FDCWD. The error names the file. */
int report_load(struct arena *arena, int dir, const char *path, struct report *report, struct error *error);
/* Visits the report in a file, or each report of a list as it is read. Fails if there is none, or at a damaged one. */
int report_load_each(const char *path, report_visitor *visit, void *context, struct error *error);
