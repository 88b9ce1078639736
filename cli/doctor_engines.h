/* doctor's findings about engines: whether each calls the hook, and what the hook then does. */
#pragma once

#include "cli/cli.h"
#include "engine/checklist.h"

/* Returns whether any counts all its containers. */
bool doctor_check_engines(struct cli *cli, struct checklist *list);
