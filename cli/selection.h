/* The options that select runs. */
#pragma once

#include "cli/cli.h"
#include "query/catalogue.h"

#define OPTIONS_CONTAINERS                                                                                             \
    {"name", 0, "GLOB", "only containers of that name"},                                                               \
        {"image", 0, "GLOB", "only containers of that image; its registry and tag may be left out"},                   \
        {"namespace", 0, "GLOB", "only pods in that namespace"}, {"pod", 0, "GLOB", "only pods of that name"},         \
        {"digest", 0, "DIGEST", "only containers of the image whose id or digest begins so"},                          \
        {"label", 0, "KEY=GLOB", "only runs with that label; may be repeated"},                                        \
        {"pod-uid", 0, "UID", "only that pod, and no earlier one of its name"},                                        \
    {                                                                                                                  \
        "workload", 0, "GLOB", "only pods of that owner, such as deployment/shop or job/*"                             \
    }

#define OPTIONS_TIMES                                                                                                  \
    {"since", 0, "TIME", "only runs that lasted until TIME: an age such as 2h, a date, or RFC 3339"},                  \
    {                                                                                                                  \
        "until", 0, "TIME", "only runs that had started by TIME"                                                       \
    }

#define OPTION_LABEL                                                                                                   \
    {                                                                                                                  \
        "label", 0, "KEY=VALUE", "store a label with the runs, such as commit=4f2a; may be repeated"                   \
    }

/* Those to store. */
int option_labels(struct cli *cli, label_list *labels);
/* From whichever of both sets the command takes. */
int option_query(struct cli *cli, struct query *query);
bool query_selects_containers(const struct query *query);
