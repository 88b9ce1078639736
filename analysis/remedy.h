/* What to do about a finding, in the words of the container's engine. */
#pragma once

#include "model/report.h"

struct advised_remedy {
    struct remedy remedy;
    const char *sentence;
};

/* `cause` is a stall's, CAUSE_OOM_KILL or CAUSE_PIDS_LIMIT, and is one of the report's findings. */
struct advised_remedy remedy_for(struct arena *arena, const struct report *report, enum cause cause);
