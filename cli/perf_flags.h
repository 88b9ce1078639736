/* Advice for users who give oci-perf a flag of perf stat that it does not support. */
#pragma once

/* What to do instead of `word`, such as "-C" or "--cpu=0". NULL if `word` is not one of those flags. */
const char *perf_flag_advice(const char *word);
