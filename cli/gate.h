/* The rules of --fail-if. */
#pragma once

#include "cli/cli.h"

#define OPTION_FAIL_IF                                                                                                 \
    {                                                                                                                  \
        "fail-if", 0, "RULE",                                                                                          \
            "exit 1 if a change passes a limit, as in 'instructions>2%' or 'ipc<-5%'; may be repeated"                 \
    }

struct gate_verdict {
    strings failures;
    strings warnings; /* of what it could not check */
};

int gate_check_rules(struct cli *cli);
struct gate_verdict gate_judge(struct cli *cli, report_list before, report_list after);
