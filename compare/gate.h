/* Judges a comparison by its rules. */
#pragma once

#include "compare/comparison.h"

/* Adds a ruling for each rule and each side but the first; or for the only side. Returns the worst outcome. */
enum ruling_outcome gate_judge(struct comparison *comparison);

/* A comparison may be judged so many times, with twice the rounds each time. */
enum { GATE_MOST_LOOKS = 5 };
bool gate_wants_more_runs(enum ruling_outcome worst, unsigned looks_done);
