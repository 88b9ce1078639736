/* The sides of `compare`, as they are typed. */
#pragma once

#include "measure/launcher.h"

enum { MOST_SIDES = 26 };
typedef LIST(struct job) job_list;

/* A job for each operand, with its title and labels. Their series are numbered in a row from `first_series` on. */
int option_sides(struct launcher *launcher, uint64_t first_series, job_list *jobs);
