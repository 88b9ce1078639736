/* `oci-perf advise`: requests and limits for containers, from their runs. */
#pragma once

#include "analysis/run_set.h"
#include "base/hash_map.h"
#include "cli/cli.h"
#include "query/criteria.h"
#include "render/advice.h"

/* Start with ADVISING, and end with advising_free. */
struct advising {
    struct cli *cli;
    const char *title; /* for all runs outside Kubernetes; if NULL, they are grouped by name or by image */
    bool by_image;
    struct run_set seen;
    struct hash_map by_title;
    LIST(struct advised_container *) containers;
};

#define ADVISING(of) ((struct advising){of, .by_title = HASH_MAP((of)->arena)})

/* Fails for a --format that advice does not have. */
int advising_check_format(struct cli *cli);
/* Adds the evidence to that of the container with the same title. Returns false once there are too many containers. */
bool advising_add(struct advising *advising, const struct advised_container *container);
/* Adds the runs of this machine that match, from the last 14 days unless the query has a start. */
int advising_add_matching(struct advising *advising, struct query query);
/* Prints the advice for each container. Fails if there are too many, or if the format needs a number that is missing.
 */
int advising_print(struct advising *advising);
void advising_free(struct advising *advising);
