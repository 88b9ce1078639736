/* What this node can count, found by trying: for the annotation oci-perf/pmu and for node-feature-discovery. */
#pragma once

#include "base/text.h"
#include "config/config.h"
#include "source/probe.h"

struct abilities {
    const char *cpu;
    struct probe hardware;
    strings whole, partial; /* the profiles of which all counts, and of which some does */
};

struct abilities abilities_probe(struct arena *arena, const struct config *config);
/* At most 3 KiB. */
const char *abilities_annotation(struct arena *arena, const struct abilities *abilities, const struct config *config);
struct text abilities_features(struct arena *arena, const struct abilities *abilities);
