/* The checks of "oci-perf doctor" that have a file of their own. Each adds its results to `list`. */
#pragma once

#include "cli/cli.h"
#include "engine/checklist.h"

/* Checks whether each installed engine calls the hook. Returns whether any engine counts all its containers. */
bool doctor_check_engines(struct cli *cli, struct checklist *list);
/* Checks that a loaded shared backend suits the configuration, or recommends loading it where that would save time. */
void doctor_check_shared(struct cli *cli, struct checklist *list, bool is_every_container_counted);
