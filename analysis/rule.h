/* A rule of --fail-if, as it is typed. */
#pragma once

#include "base/error.h"

struct rule {
    const char *text, *name;
    bool is_upper_limit, or_equal;
    bool is_relative;   /* the limit is on the change, in percent */
    double limit;       /* otherwise in the number's own unit, after rule_take_unit */
    const char *suffix; /* what follows the limit's digits */
};
typedef LIST(struct rule) rule_list;

int rule_parse(struct arena *arena, const char *text, struct rule *rule, struct error *error);
/* For a number that has that unit, such as "ns". Fails if the rule's own unit does not suit it. */
int rule_take_unit(struct rule *rule, const char *unit, struct error *error);
bool rule_is_broken_by(const struct rule *rule, double value);
/* Which of the names it means: its own, or else that with the ":u" that a rootless run adds. NULL if neither is there.
 */
const char *rule_find_number(struct arena *arena, const struct rule *rule, strings names);
