/* Applies the rules of --fail-if for compare, diff, run and stat, delivers the result, and gives the exit status. */
#pragma once

#include "analysis/gate.h"
#include "cli/cli.h"

/* clang-format off */
#define OPTION_FAIL_IF \
    {"fail-if", 0, "RULE", "exit 1 past a limit: 'task-clock>5%', 'ipc<-5%' or 'memory_peak>512MiB'; may be repeated"}
#define OPTIONS_RULES \
    OPTION_FAIL_IF, {"significant", 0, NULL, "judge a change only from repeats, and never from single runs"}
#define OPTIONS_EXPECTATION {"against", 0, "FILE", "compare with earlier runs, as \"diff\" does"}, OPTIONS_RULES
/* clang-format on */
#define GATE_STATUSES "0 passed, 1 a regression, 2 wrong usage, 3 cannot be judged"

/* Sets `request` from --fail-if, --significant and --with-setup. Fails for a malformed rule. */
int option_request(struct cli *cli, struct comparison_request *request);
/* Fails for a rule on the duration, which says nothing of a window. */
int check_rules_of_windows(struct cli *cli, const struct comparison_request *request);

/* What new runs are judged by: the runs of --against, if any, and the rules. */
struct expectation {
    report_list baseline;
    struct comparison_request request;
    struct run_stream *streams[2]; /* of the baseline and of the new runs, as in struct side; or NULL */
};

/*
 * Reads OPTIONS_EXPECTATION for a command that will make `repeats` runs, and adds what the absolute rules name to
 * `profile`. Fails if the baseline cannot be loaded, or if a rule could never be judged.
 */
int option_expectation(struct cli *cli, struct profile *profile, uint64_t repeats, struct expectation *expectation);
/* Why the command that stored `runs`, which are side `letter`, made fewer than it had planned; NULL if it did not. */
const char *why_cut_short(struct arena *arena, report_list runs, const char *letter);
/* Judges `runs`, against the baseline if there is one. `unfinished` says why planned runs are missing, or is NULL. */
struct comparison expectation_judge(struct cli *cli, const struct expectation *expectation, report_list runs,
                                    const char *unfinished);
/* Prints the result of each rule, and the warnings, on standard error. */
void rulings_tell(const struct comparison *comparison);

/* What an output file will hold, which decides when it may replace an older file. */
enum contents {
    CONTENTS_VERDICT, /* always, so that nobody takes the older verdict for the new one */
    CONTENTS_NUMBERS, /* if all the work finished */
    CONTENTS_REPORTS, /* if the rules passed as well, since reports may become a baseline */
};

/* What `format` makes of the comparison; or of its runs, if it has only one side. */
enum contents contents_of(const struct comparison *comparison, const struct format *format);
/* Says how one of `runs` failed or is incomplete; NULL if all finished. */
const char *flaw_of_runs(struct arena *arena, report_list runs);
/* Why `contents` must not replace an older file; NULL if they may. `unfinished` is as for expectation_judge. */
const char *flaw_of_result(const struct comparison *comparison, enum contents contents, const char *unfinished);
/*
 * Calls cli_deliver, and returns 1 or -1. If there is a `flaw`, and the text would replace a file or land in the
 * directory of --against, calls cli_keep_output instead and returns 0.
 */
int result_deliver(struct cli *cli, const struct text *text, const char *flaw);
/* Delivers the comparison, and also prints its table if it goes to a file. Returns verdict_exit_status, or -1. */
int comparison_deliver(struct cli *cli, const struct format *format, const struct comparison *comparison);
/* 0, EXIT_REGRESSION or EXIT_CANNOT_JUDGE. */
int verdict_exit_status(const struct comparison *comparison);
