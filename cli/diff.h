/* Comparing two sets of runs, for diff and for run --against. */
#pragma once

#include "cli/gate.h"

/* A file or directory of reports, or a container's latest run along with its repeats. */
int diff_load(struct cli *cli, const char *reference, report_list *reports);
/* Returns 1 if a rule fails, else 0. */
int diff_write(struct cli *cli, report_list before, report_list after, bool colour, struct text *out);
