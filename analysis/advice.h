/* Advises requests and limits for a container from its runs. docs/advice.md has the rules. */
#pragma once

#include "analysis/evidence.h"

enum setting { SETTING_CPU_LIMIT, SETTING_CPU_REQUEST, SETTING_MEMORY_LIMIT, SETTING_MEMORY_REQUEST, SETTING_COUNT };
enum fit { FIT_UNKNOWN, FIT_RIGHT, FIT_TOO_LOW, FIT_TOO_HIGH };

static inline bool setting_is_cpu(enum setting setting)
{
    return setting <= SETTING_CPU_REQUEST;
}

struct advice {
    const char *refusal; /* why there is no number; or NULL */
    struct advised_setting {
        double value, current; /* in CPUs or bytes; 0 for none */
        bool is_lower_bound;
        enum fit fit; /* of `current` */
    } settings[SETTING_COUNT];
    strings reasons; /* the evidence, in sentences */
};

struct advice advice_of(struct arena *arena, const struct evidence *evidence);
