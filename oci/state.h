/* The state that a runtime gives a hook, and who the container is. */
#pragma once

#include "base/json.h"

#include <sys/types.h>

#define ANNOTATION_PREFIX "oci-perf/"
#define ANNOTATION_PROFILE "oci-perf/profile"
#define ANNOTATION_EVENTS "oci-perf/events"
#define ANNOTATION_METRICS "oci-perf/metrics"

struct oci_state {
    const char *id, *status, *bundle;
    pid_t pid; /* 0 if there is none */
    const struct json *annotations;
};

/* Whatever is unknown is NULL. All of it is a tenant's text, cut to a bounded length. */
struct container {
    const char *id, *name, *image;
    struct {
        const char *namespace, *name, *uid;
    } pod;
};

/* After an error, `state` holds what came before it: state->id says whether the container is known. */
int oci_state_parse(struct arena *arena, const char *bytes, size_t length, struct oci_state *state,
                    struct error *error);
const char *oci_annotation(const struct oci_state *state, const char *key);
bool oci_has_annotation_under(const struct oci_state *state, const char *prefix);
