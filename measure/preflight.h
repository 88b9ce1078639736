/* Tries a profile on this machine before any container is started, so that a mistake wastes no run. */
#pragma once

#include "analysis/rule.h"
#include "measure/context.h"

/* Fails for a mistake in the profile, or if nothing in it can be counted. */
int preflight_profile(struct context *context, const struct profile *profile);
/* Like preflight_profile, but also fails if any event of -e or any metric of -M cannot be counted. */
int preflight_named(struct context *context, const struct profile *profile, strings events, strings metrics);
/* Fails for a rule that cannot be judged here. Adds to `profile` any event or metric that a rule needs. */
int preflight_rules(struct context *context, struct profile *profile, rule_list rules);
