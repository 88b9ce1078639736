/* The part of "setup --always" that turns on the shared backend and its sweep, and of "--undo" that turns them off. */
#pragma once

#include "cli/cli.h"
#include "engine/setup.h"

/* Does setup->action for the named `engines`. If the backend cannot run here, says so and does not fail. */
int setup_shared(struct cli *cli, struct setup *setup, strings engines);
