/* What "stat" is told to count: containers, cgroups or the machine, as a whole or CPU by CPU. */
#pragma once

#include "cli/cli.h"
#include "measure/stat_session.h"

/* Sets the session's `watches` and `positions` from the operands and options. Fails if one names nothing that runs. */
int watch_set_choose(struct cli *cli, const struct plan *plan, struct stat_session *session);
