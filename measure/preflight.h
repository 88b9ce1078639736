/* Finds out what this machine can count, before any container is started: a mistake should cost no run. */
#pragma once

#include "analysis/rule.h"
#include "measure/context.h"

/* Fails for a mistake in the profile, or if nothing in it can be counted. */
int preflight_profile(struct context *context, const struct profile *profile);
/* Fails also if any event or metric in the lists of -e and -M cannot be. */
int preflight_named(struct context *context, const struct profile *profile, strings events, strings metrics);
/* Fails for a rule that cannot be judged here. One on an event or metric that the profile lacks adds it. */
int preflight_rules(struct context *context, struct profile *profile, rule_list rules);
