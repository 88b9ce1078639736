/* Comparing two sets of runs, for diff and for run --against. */
#pragma once

#include "cli/cli.h"

#define OPTION_FAIL_IF                                                                                                 \
    {                                                                                                                  \
        "fail-if", 0, "RULE",                                                                                          \
            "exit 1 if a change passes a limit, as in 'instructions>2%' or 'ipc<-5%'; may be repeated"                 \
    }

/* A file or directory of reports, or a container's latest run along with its repeats. */
int diff_load(struct cli *cli, const char *reference, report_list *reports);
int diff_check_rules(struct cli *cli);
/* Returns 1 if a rule fails, else 0. */
int diff_write(struct cli *cli, report_list before, report_list after, bool colour, struct text *out);
