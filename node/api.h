/* One PATCH of the Node. */
#pragma once

#include "base/error.h"

struct api {
    const char *kubeconfig; /* NULL for the service account */
    const char *node;
    int stop_fd; /* a request is abandoned when this becomes readable */
};

enum api_result {
    API_DONE,
    API_PASSING, /* may work in a moment */
    API_LASTING, /* will not work until somebody acts */
};

/* `retry_after_ns` is what the server asked for, or 0. */
enum api_result api_patch_node(const struct api *api, const char *patch, uint64_t *retry_after_ns, struct error *error);
