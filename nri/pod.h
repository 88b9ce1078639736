/* What is kept of NRI's pods and containers. No text is NULL, and each is cut to a bounded length. */
#pragma once

#include "nri/api.pb-c.h"
#include "oci/state.h"

struct nri_pod {
    const char *id, *namespace, *name, *uid, *runtime_handler;
    const char *workload;                /* such as "deployment/shop"; "" if it cannot be told */
    LIST(struct annotation) annotations; /* those under oci-perf/ */
};

struct nri_container {
    const char *id, *pod_id, *name, *image;
    const char *image_id, *image_digest; /* as in struct container; "" if the runtime does not tell */
    const char *cgroups_path;            /* as in the OCI spec */
    pid_t pid;                           /* 0 if the runtime does not tell */
    bool has_started;                    /* and has not stopped */
    const struct nri_pod *pod;           /* left for the caller to set */
};

struct nri_pod nri_pod_copy(struct arena *arena, const Nri__Pod *message);
struct nri_container nri_container_copy(struct arena *arena, const Nri__Container *message);
/* The bytes that a copy's annotations take. */
size_t nri_pod_size(const struct nri_pod *pod);
