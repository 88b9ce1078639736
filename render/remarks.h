/* The notes below a comparison's table. */
#pragma once

#include "analysis/comparison.h"

/* The method, outliers, the set-up, and what was left out or estimated. Any of them may hold a tenant's text. */
strings comparison_remarks(const struct comparison *comparison);
