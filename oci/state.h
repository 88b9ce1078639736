/* The state that a runtime gives a hook, and who the container is. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/container.h"

#include <sys/types.h>

#define ANNOTATION_PREFIX "oci-perf/"
#define ANNOTATION_PROFILE ANNOTATION_PREFIX "profile"
#define ANNOTATION_EVENTS ANNOTATION_PREFIX "events"
#define ANNOTATION_METRICS ANNOTATION_PREFIX "metrics"
#define ANNOTATION_WORKLOAD ANNOTATION_PREFIX "workload"
/* Followed by the name of one of the pod's containers. */
#define ANNOTATION_PROFILE_OF ANNOTATION_PROFILE "."

/* A longer value may be cut, but is then still longer than this. */
enum { LONGEST_ANNOTATION = 65536 };

struct annotation {
    const char *key, *value;
};

struct oci_state {
    const char *id, *status, *bundle;
    pid_t pid;                           /* 0 if there is none */
    LIST(struct annotation) annotations; /* only those that were asked for */
};

#define CRIO_ANNOTATION_IMAGE_REFERENCE "io.kubernetes.cri-o.ImageRef"
#define CRIO_ANNOTATION_IMAGE_DIGESTS "io.kubernetes.cri-o.ImageRepoDigests"
/* Sets the image's id and digest from the values of those two annotations, either of which may be NULL. */
void container_take_crio_digests(struct arena *arena, struct container *container, const char *reference,
                                 const char *digests);

struct state_request {
    /* The annotations to keep besides oci-perf's own. A key that ends in "." stands for the first few under it. */
    strings keys;
    size_t most_bytes;
    uint64_t deadline_ns; /* CLOCK_MONOTONIC */
};

/*
 * Reads `fd` to its end, even past a mistake or the limit: a runtime takes a closed pipe for a failure. Memory does not
 * grow with the state. After an error, `state` holds what came before it: state->id says whether the container is
 * known.
 */
int oci_state_read(struct arena *arena, int fd, struct state_request request, struct oci_state *state,
                   struct error *error);

/* As a runtime would send it. */
struct text oci_state_encode(struct arena *arena, const struct oci_state *state);

const char *oci_annotation(const struct oci_state *state, const char *key);
bool oci_has_annotation_under(const struct oci_state *state, const char *prefix);
/* The profile that the annotations choose for the container of that name, or NULL. The name may be NULL. */
const char *oci_profile(struct arena *arena, const struct oci_state *state, const char *container_name);
/* Whether an annotation asks for all of a pod's containers to be counted, if only by being under oci-perf/. */
bool oci_has_opted_in(const struct oci_state *state);
/* A message for each of the first few annotations under oci-perf/ that mean nothing, or that misname `container`. */
strings oci_annotation_warnings(struct arena *arena, const struct oci_state *state, const struct container *container);
