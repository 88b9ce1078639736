/* One request to the Kubernetes API. */
#pragma once

#include "base/json.h"
#include "node/kubeconfig.h"

struct api {
    struct kubeconfigs kubeconfigs;
    const char *node;
    int stop_fd; /* a request is abandoned when this becomes readable; may be -1 */
};

struct api_request {
    const char *method, *path;
    const char *body;                      /* JSON, or NULL. That of a PATCH is merged */
    const char *purpose;                   /* for the error, which starts "cannot PURPOSE" */
    const char *if_forbidden, *if_missing; /* advice, for 403 and 404 */
};

struct api_answer {
    long status;             /* 0 if none came */
    uint64_t retry_after_ns; /* what the server asked for, or 0 */
    const struct json *body; /* of an object only the metadata; may be NULL */
};

enum api_result {
    API_DONE,
    API_PASSING, /* may work in a moment */
    API_LASTING, /* will not work until somebody acts */
};

enum api_result api_call(struct arena *arena, const struct api *api, const struct api_request *asked,
                         struct api_answer *answer, struct error *error);
/* Whether it is safe in a path, as the name of every Node, namespace and pod is. */
bool is_api_name(const char *name);
