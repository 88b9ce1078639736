/* The findings of `doctor`. */
#pragma once

#include "cli/cli.h"

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_PROBLEM };

struct finding {
    const char *check;
    enum verdict verdict;
    const char *message, *remedy;
};

struct doctor {
    struct cli *cli;
    LIST(struct finding) findings;
};

/* All but VERDICT_OK need a remedy. */
void doctor_find(struct doctor *doctor, const char *check, enum verdict verdict, const char *remedy, const char *format,
                 ...) PRINTF(5, 6);
void doctor_check_engines(struct doctor *doctor);
