/* Copies of the pods and containers in NRI's messages. No string is NULL, and each has a bounded length. */
#pragma once

#include "nri/api.pb-c.h"
#include "oci/state.h"

struct nri_pod {
    const char *id, *namespace, *name, *uid, *runtime_handler;
    const char *workload, *revision;     /* as in struct container; "" if the labels do not show them */
    LIST(struct annotation) annotations; /* only those under oci-perf/ */
};

struct nri_container {
    const char *id, *pod_id, *name, *image;
    const char *image_id, *image_digest; /* as in struct container; "" if unknown */
    const char *cgroups_path;            /* as in the OCI spec */
    struct spec_resources resources;
    pid_t pid;                 /* 0 if unknown */
    bool has_started;          /* running or paused */
    const struct nri_pod *pod; /* left for the caller to set */
};

struct nri_pod nri_pod_copy(struct arena *arena, const Nri__Pod *message);
struct nri_container nri_container_copy(struct arena *arena, const Nri__Container *message);
/* The total length in bytes of the pod's annotations. */
size_t nri_pod_size(const struct nri_pod *pod);
