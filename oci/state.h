/* The container state that an OCI runtime writes to a hook's standard input, and oci-perf's annotations in it. */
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
#define ANNOTATION_REVISION ANNOTATION_PREFIX "revision"
/* Followed by the name of one of the pod's containers. */
#define ANNOTATION_PROFILE_OF ANNOTATION_PROFILE "."

/* A longer value is truncated to one byte more than this, so that the caller can tell. */
enum { LONGEST_ANNOTATION = 65536 };

struct annotation {
    const char *key, *value;
};

/* The members of a container's OCI spec that tell its requests. 0 stands for one that is not set. */
struct spec_resources {
    bool are_known;
    uint64_t cpu_shares, memory_reservation;
    uint64_t oom_score_adj; /* 0 also if it is negative */
};

struct oci_state {
    const char *id, *status, *bundle;    /* NULL if absent */
    pid_t pid;                           /* 0 if there is none */
    LIST(struct annotation) annotations; /* only oci-perf's own, and those in the state_request */
    struct spec_resources resources;     /* only from the NRI plugin, whose containers have no bundle */
};

#define CRIO_ANNOTATION_IMAGE_REFERENCE "io.kubernetes.cri-o.ImageRef"
#define CRIO_ANNOTATION_IMAGE_DIGESTS "io.kubernetes.cri-o.ImageRepoDigests"
/* Sets the image's id and digest from the values of the two annotations above. Either may be NULL. */
void container_take_crio_digests(struct arena *arena, struct container *container, const char *reference,
                                 const char *digests);

struct state_request {
    /* More annotations to keep. A key that ends in "." keeps the first few keys with that prefix, without values. */
    strings keys;
    size_t most_bytes;
    uint64_t deadline_ns; /* CLOCK_MONOTONIC */
};

/*
 * Reads a state from `fd` in bounded memory. Reads on after an error, until the end or the deadline, because a runtime
 * takes a closed pipe for a failed hook. Fails if the state is empty, too large, not JSON, or has no id. `state` then
 * holds what was parsed, which may include the id.
 */
int oci_state_read(struct arena *arena, int fd, struct state_request request, struct oci_state *state,
                   struct error *error);

/* The state as JSON, in the form that a runtime sends. */
struct text oci_state_encode(struct arena *arena, const struct oci_state *state);

/* The value of the last annotation called `key`, or NULL. */
const char *oci_annotation(const struct oci_state *state, const char *key);
bool oci_has_annotation_under(const struct oci_state *state, const char *prefix);
/* The profile annotated for `container_name`, which may be NULL; else the pod's profile; else NULL. */
const char *oci_profile(struct arena *arena, const struct oci_state *state, const char *container_name);
/* Whether the whole pod is to be counted: it has an oci-perf/ key other than "workload", "revision" and "profile.NAME".
 */
bool oci_has_opted_in(const struct oci_state *state);
/* Warnings of the first few oci-perf/ annotations that are unknown, or seem to misspell the container's name. */
strings oci_annotation_warnings(struct arena *arena, const struct oci_state *state, const struct container *container);
