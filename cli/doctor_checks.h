/* The checks of "oci-perf doctor", and how their results are printed. */
#pragma once

#include "cli/cli.h"
#include "engine/checklist.h"

/* Checks whether each installed engine calls the hook. Returns whether any engine counts all its containers. */
bool doctor_check_engines(struct cli *cli, struct checklist *list);
/* Checks that a loaded shared backend suits the configuration, or recommends loading it where that would save time. */
void doctor_check_shared(struct cli *cli, struct checklist *list, bool is_every_container_counted);
/* Makes the checks above and all the others. */
struct checklist doctor_check_all(struct cli *cli);

/* Appends the results to cli->out, as a table. */
void checklist_print(struct cli *cli, const struct checklist *list);
/* Write and read the member "findings" of a JSON object. Strings are copied. */
void checklist_put(struct json_writer *writer, const struct checklist *list);
struct checklist checklist_get(struct arena *arena, const struct json *object);
bool checklist_has_problem(const struct checklist *list);
