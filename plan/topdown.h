/* Level 1 of top-down, by the formulas of each CPU's maker. */
#pragma once

#include "pmu/pmu.h"

enum topdown_share { SHARE_RETIRING, SHARE_BAD_SPECULATION, SHARE_FRONTEND, SHARE_BACKEND, SHARE_COUNT };

/* The share as a fraction of 1; or NULL, and why this core has none. Both are in the machine's arena. */
const char *topdown_formula(struct pmu *core, enum topdown_share share, const char **refusal);
/* Whether its shares are of cycles, since it counts no slots. */
bool topdown_is_in_cycles(struct pmu *core);
