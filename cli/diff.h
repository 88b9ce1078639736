/* Loading runs to compare, and judging them: for diff, compare, and --against. */
#pragma once

#include "cli/cli.h"

#define OPTION_FAIL_IF                                                                                                 \
    {                                                                                                                  \
        "fail-if", 0, "RULE",                                                                                          \
            "exit 1 past a limit: 'task-clock>5%', 'ipc<-5%' or 'memory_peak>512MiB'; may be repeated"                 \
    }
#define OPTION_SIGNIFICANT                                                                                             \
    {                                                                                                                  \
        "significant", 0, NULL, "a rule fails only if its change also exceeds the noise; needs repeats"                \
    }
#define OPTION_AGAINST                                                                                                 \
    {                                                                                                                  \
        "against", 0, "FILE", "compare with earlier runs, as \"diff\" does"                                            \
    }

int option_rules(struct cli *cli, rule_list *rules);
/* A file or directory of reports, or a container's latest run along with its repeats. */
int diff_load(struct cli *cli, const char *reference, report_list *reports);

/* What --against and --fail-if ask of a command that makes runs. */
struct expectation {
    report_list baseline;
    rule_list rules;
};

/* For so many runs. An absolute rule that cannot work is refused, and what one names is added to the profile. */
int option_expectation(struct cli *cli, struct profile *profile, uint64_t repeats, struct expectation *expectation);
/* Against the baseline if there is one. Sets `has_failed` if a rule does. */
struct comparison expectation_judge(struct cli *cli, const struct expectation *expectation, report_list runs,
                                    bool *has_failed);
/* On standard error, for when they are not in a table that the user sees. */
void rulings_tell(const struct comparison *comparison);
/* To the file of --output or to standard output. With a file, the table is shown as well. */
int comparison_deliver(struct cli *cli, const struct format *format, const struct comparison *comparison);
