/* Tests what this node can count, for the Node's annotation oci-perf/pmu and for node-feature-discovery. */
#pragma once

#include "base/text.h"
#include "config/config.h"
#include "counters/probe.h"
#include "node/plugin.h"

struct abilities {
    const char *cpu;
    /* Whether the agent could open events. If not, the other members rest on the machine's description alone. */
    bool is_tested;
    bool is_hardware_known;
    struct probe hardware;
    strings whole, partial; /* the profiles that count completely, and those that count more than clocks */
};

struct abilities abilities_probe(struct arena *arena, const struct config *config);
/* The JSON of oci-perf/pmu, with profiles left out to fit 3 KiB. `plugin` is NULL without an NRI plugin. */
const char *abilities_annotation(struct arena *arena, const struct abilities *abilities, const struct config *config,
                                 const struct plugin_state *plugin);
/* The text of the file of labels for node-feature-discovery. */
struct text abilities_features(struct arena *arena, const struct abilities *abilities);
