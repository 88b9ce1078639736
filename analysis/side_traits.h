/* Tells which runs a side with a stream must hold, so that its cautions and rulings are those of all its runs. */
#pragma once

#include "model/report.h"

/*
 * A hash of all that a comparison asks of a single run, other than its values: how it ended, where it ran, and how it
 * differs from the side's `first` run. Code that looks for some run in `side->runs` must have its question here.
 */
uint64_t side_traits(const struct report *run, const struct report *first);
