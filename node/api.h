/* Sends requests to the Kubernetes API server. */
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
    const char *body;                      /* JSON, or NULL; for a PATCH, a merge patch */
    const char *purpose;                   /* for the error, which starts "cannot PURPOSE" */
    const char *if_forbidden, *if_missing; /* advice, for 403 and 404 */
    bool wants_whole;                      /* the answer must have more of the object than its metadata */
};

struct api_answer {
    long status;             /* 0 if none came */
    uint64_t retry_after_ns; /* what the server asked for, or 0 */
    const struct json *body; /* may be NULL; an object may have only its metadata */
};

enum api_result {
    API_DONE,
    API_TRANSIENT, /* may work in a moment */
    API_PERMANENT, /* will not work until an administrator acts */
};

/* Sends `asked` and waits up to 10 s. Always fills in `answer`, and sets the error unless it returns API_DONE. */
enum api_result api_call(struct arena *arena, const struct api *api, const struct api_request *asked,
                         struct api_answer *answer, struct error *error);
/* Whether `name` (may be NULL) has the form of a Node's, namespace's or pod's name, and so is safe in a URL. */
bool is_api_name(const char *name);
