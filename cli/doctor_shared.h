/* doctor's finding about the shared backend: whether a load serves, and whether one would pay. */
#pragma once

#include "cli/cli.h"
#include "engine/checklist.h"

void doctor_check_shared(struct cli *cli, struct checklist *list, bool is_every_container_counted);
