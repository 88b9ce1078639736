/* Judges a comparison by its rules. */
#pragma once

#include "compare/comparison.h"

/* Adds a ruling for each rule and each side but the first; or for the only side. Returns the worst outcome. */
enum ruling_outcome gate_judge(struct comparison *comparison);
/* Whether more runs would tell something that a rule asks. */
bool gate_wants_more_runs(const struct comparison *comparison);
