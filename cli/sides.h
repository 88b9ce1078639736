/* The sides of `compare`, as they are typed. */
#pragma once

#include "cli/cli.h"
#include "measure/rounds.h"

/* A job for each operand, with its title and labels. Their series are numbered in a row from `first_series` on. */
int option_sides(struct cli *cli, struct launcher *launcher, uint64_t first_series, job_list *jobs);
