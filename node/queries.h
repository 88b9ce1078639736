/* Answers the questions of "kubectl oci-perf" for this node, by running oci-perf-cluster. */
#pragma once

#include "config/config.h"
#include "node/api.h"
#include "node/job.h"

/* Set the first three members, and `recording` to JOB_NONE. End with queries_close. */
struct queries {
    const struct config *config;
    const struct api *api;
    const char *profiler;    /* NAMESPACE/NAME of the ServiceAccount whose token allows "stat"; NULL if none does */
    struct job recording;    /* the latest "stat", until somebody has fetched its result */
    uint64_t recording_hash; /* of its question */
};

/* `words` are those of the request, each "argument=TEXT" or "token=TEXT". The answer is as in node/protocol.h. */
const char *queries_answer(struct arena *arena, struct queries *queries, strings words);
void queries_close(struct queries *queries);
