/* Loading and removing the shared backend, for the commands that do. */
#pragma once

#include "bpf/shared_maps.h"
#include "cli/cli.h"
#include "plan/plan.h"

/* Why it cannot be loaded on this machine, as far as that shows without a try; or NULL. */
const char *shared_obstacle(struct cli *cli);
/* Whether the configuration still gives the loaded profile the same events. If so, `plan` is that profile's. */
bool shared_is_current(struct cli *cli, const struct shared *shared, struct plan *plan);
/* As "shared start" and "shared stop", but the first prints no status. */
int shared_start(struct cli *cli, const struct plan *plan);
int shared_stop(struct cli *cli);
/* What a load of that plan leaves for everybody else who counts, as a sentence or two. */
const char *shared_leaves(struct cli *cli, const struct plan *plan);
