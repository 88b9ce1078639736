/* Parses the rules of --fail-if, such as 'task-clock>5%', and tests values against them. */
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

/* Fails if `text` lacks a name, a < or >, or a limit. The rule points into `text`. */
int rule_parse(struct arena *arena, const char *text, struct rule *rule, struct error *error);
/* Converts the limit to `unit`, the unit of the rule's number. Fails if the limit's suffix does not suit that unit. */
int rule_take_unit(struct rule *rule, const char *unit, struct error *error);
bool rule_is_broken_by(const struct rule *rule, double value);
/* Finds the rule's number in `names`, as typed or with the ":u" that a rootless run adds. NULL if it is missing. */
const char *rule_find_number(struct arena *arena, const struct rule *rule, strings names);
