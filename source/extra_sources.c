/* The list of extra sources. It has a file of its own so that a test can link another list in its place. */
#include "source/registry.h"

extern const struct source_type totals_source, exit_source, attribution_source, history_source;

/* The history records what the sources before it have emitted. */
const struct source_type *const extra_sources[] = {&totals_source, &exit_source, &attribution_source, &history_source,
                                                   NULL};
