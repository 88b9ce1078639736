/* The part of "setup --always" that turns on the shared backend and its sweep, and of "--undo" that turns them off. */
#pragma once

#include "cli/cli.h"
#include "engine/setup.h"

/* For those engines. A machine on which it does not work is told so, and that is no failure. */
int setup_shared(struct cli *cli, struct setup *setup, strings engines);
