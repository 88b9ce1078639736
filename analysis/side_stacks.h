/* The stacks of the sides of a comparison. */
#pragma once

#include "model/report.h"

/* The tables that --stacks gives, as the mean of a side's runs that have them. */
struct side_stacks {
    table_list tables;
    size_t runs;   /* how many went into that mean; 0 if the side has no stacks */
    double cpu_ns; /* the side's mean CPU time in the runs that were compared; NaN if that is not known */
};

/* The mean of the runs' tables that come from --stacks. */
table_list mean_stack_tables(struct arena *arena, report_list runs);
/* The tables of the side's extra rounds, or else the mean of its runs' own. Leaves `cpu_ns` unknown. */
struct side_stacks side_stacks_of(struct arena *arena, report_list runs);

/* What the search for a culprit works from. */
struct culprit_request {
    struct side_stacks a, b;
    double cpu_variation; /* the standard deviation of a run's CPU time, as a share of the mean */
};
