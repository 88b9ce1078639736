/* The flags of perf stat that oci-perf does not take. */
#pragma once

/* For "-C" or "--cpu=0": what to do instead, or why there is nothing. NULL if perf stat has no such flag. */
const char *perf_flag_advice(const char *word);
