/* What compare, diff, run and stat have in common as gates: their rules, their result and their exit status. */
#pragma once

#include "analysis/gate.h"
#include "cli/cli.h"

#define OPTION_FAIL_IF                                                                                                 \
    {                                                                                                                  \
        "fail-if", 0, "RULE",                                                                                          \
            "exit 1 past a limit: 'task-clock>5%', 'ipc<-5%' or 'memory_peak>512MiB'; may be repeated"                 \
    }
#define OPTION_SIGNIFICANT                                                                                             \
    {                                                                                                                  \
        "significant", 0, NULL, "judge a change only from repeats, and never from single runs"                         \
    }
#define OPTION_AGAINST                                                                                                 \
    {                                                                                                                  \
        "against", 0, "FILE", "compare with earlier runs, as \"diff\" does"                                            \
    }
#define GATE_STATUSES "0 passed, 1 a regression, 2 wrong usage, 3 cannot be judged"

/* From --fail-if, --significant and --with-setup. */
int option_request(struct cli *cli, struct comparison_request *request);

/* What --against and --fail-if ask of a command that makes runs. */
struct expectation {
    report_list baseline;
    struct comparison_request request;
};

/* For so many runs. An absolute rule that cannot work is refused, and what one names is added to the profile. */
int option_expectation(struct cli *cli, struct profile *profile, uint64_t repeats, struct expectation *expectation);
/* For stored runs, which are side `letter`: why their command made fewer than it had planned; or NULL. */
const char *why_cut_short(struct arena *arena, report_list runs, const char *letter);
/* Against the baseline if there is one. `unfinished` is why there are fewer runs than were planned; or NULL. */
struct comparison expectation_judge(struct cli *cli, const struct expectation *expectation, report_list runs,
                                    const char *unfinished);
/* On standard error, for when they are not in a table that the user sees. */
void rulings_tell(const struct comparison *comparison);

enum contents {
    CONTENTS_VERDICT, /* they say themselves what went wrong, and a reader must not find an older verdict instead */
    CONTENTS_NUMBERS, /* they are good if all the work finished */
    CONTENTS_REPORTS, /* they may become a baseline, and so must have passed the gate too */
};

/* What writing the comparison in that format gives; or with one side, writing its runs. */
enum contents contents_of(const struct comparison *comparison, const struct format *format);
/* Why the runs are no good result; or NULL. */
const char *flaw_of_runs(struct arena *arena, report_list runs);
/* The same for a comparison's last side, or for all sides that took turns. `unfinished` is as above. */
const char *flaw_of_result(const struct comparison *comparison, enum contents contents, const char *unfinished);
/*
 * As cli_deliver. But a result with a flaw replaces no file and joins no baseline: that gives a warning, and sets
 * cli->context.has_fallen_short. Returns whether the text was delivered, or -1.
 */
int result_deliver(struct cli *cli, const struct text *text, const char *flaw);
/* To the file of --output or to standard output. With a file, the table is shown as well. */
int comparison_deliver(struct cli *cli, const struct format *format, const struct comparison *comparison);
int verdict_exit_status(enum gate_verdict verdict);
