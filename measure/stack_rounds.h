/* The extra rounds of `oci-perf compare`, which record stacks to find the culprit, and count toward no statistic. */
#pragma once

#include "measure/rounds.h"

/*
 * Runs the first side and each side whose main cause in `comparison` can have a culprit; with `always`, every side.
 * Puts the mean of each side's stacks into the `stack_rounds` of its last run, and stores that run again. The extra
 * runs themselves are not kept. Returns whether there were any. A failure is only logged, and a signal leaves what has
 * been recorded, since the comparison stands without stacks.
 */
bool stack_rounds_run(struct rounds *rounds, const struct comparison *comparison, bool always);
