/* The options that say what to count. */
#pragma once

#include "cli/cli.h"
#include "plan/build.h"

#define OPTIONS_PROFILE                                                                                                \
    {"events", 'e', "EVENTS", "events, as perf stat takes them; may be repeated"},                                     \
        {"filter", 0, "FILTER", "count the tracepoints of the last -e only where this holds, as in 'fd == 1'"},        \
        {"metrics", 'M', "METRICS", "metrics or groups of them, or NAME=FORMULA to define one; may be repeated"},      \
        {"detailed", 'd', NULL, "add cache events, as in perf; twice or three times for more"},                        \
    {                                                                                                                  \
        "profile", 'p', "NAME", "a profile, to which -e and -M add"                                                    \
    }

int option_profile(struct cli *cli, struct profile *profile);
/* The configuration's profile of that name, on this machine. */
int plan_of_profile(struct cli *cli, const char *name, struct plan *plan);
