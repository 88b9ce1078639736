/* The environment variables that make a JVM, node and Python write perf maps, so that their functions get names. */
#pragma once

#include "measure/launcher.h"

/*
 * The variables, each with the value that the job would have had, followed by the options that turn perf maps on.
 * `is_for_waits` adds options that give more names, but would distort the CPU time.
 */
label_list jit_variables(struct launcher *launcher, const struct job *job, bool is_for_waits);
