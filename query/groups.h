/* --by: the sums of the runs that have a pod, a workload, a namespace or an image in common. */
#pragma once

#include "analysis/sum.h"
#include "cli/cli.h"
#include "query/criteria.h"

struct bucket {
    struct container key;
    struct sum *sum;
    unsigned causes; /* a bit for each that a run of it had */
};

struct bucket_request {
    const char *by;
    uint64_t limit;            /* of runs; 0 for none */
    const char *const *listed; /* for a table: the numbers that it shows, of the program's own part; else NULL */
};

/* In the order of their latest runs. */
typedef LIST(struct bucket *) bucket_list;
int buckets_fill(struct cli *cli, const struct query *query, struct bucket_request request, bucket_list *buckets);
/* Its sum, under its name. */
struct report bucket_report(const struct bucket *bucket);
