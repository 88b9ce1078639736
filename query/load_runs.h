/* The runs that a word on the command line stands for, as a side of a comparison. */
#pragma once

#include "cli/cli.h"

/* A file or directory of reports, or a container's latest run along with its repeats. Fails if there is no run. */
int load_runs(struct cli *cli, const char *reference, report_list *reports);
