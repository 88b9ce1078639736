/* Finds out what this machine can count, before any container is started: a mistake should cost no run. */
#pragma once

#include "analysis/rule.h"
#include "cli/cli.h"

/* Fails for a mistake in the profile, or if nothing in it can be counted. */
int preflight_profile(struct cli *cli, const struct profile *profile);
/* Fails also if any event or metric that was asked for by name cannot be. */
int preflight_named(struct cli *cli, const struct profile *profile);
/* Fails for a rule that cannot be judged here. One on an event or metric that the profile lacks adds it. */
int preflight_rules(struct cli *cli, struct profile *profile, rule_list rules);
