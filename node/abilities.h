/* What this node can count, found by trying: for the annotation oci-perf/pmu and for node-feature-discovery. */
#pragma once

#include "base/text.h"
#include "config/config.h"
#include "counters/probe.h"
#include "node/plugin.h"

struct abilities {
    const char *cpu;
    /* The agent may open events. If not, the hook still may, and the rest is what the machine's description promises.
     */
    bool is_tested;
    bool is_hardware_known;
    struct probe hardware;
    strings whole, partial; /* the profiles of which all counts, and of which more than the clock does */
};

struct abilities abilities_probe(struct arena *arena, const struct config *config);
/* At most 3 KiB. `plugin` may be NULL. */
const char *abilities_annotation(struct arena *arena, const struct abilities *abilities, const struct config *config,
                                 const struct plugin_state *plugin);
struct text abilities_features(struct arena *arena, const struct abilities *abilities);
