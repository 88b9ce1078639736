/* How to reach the API server. Loaded for every request, since tokens and certificates rotate on disk. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* What is absent is NULL or empty. */
struct credentials {
    const char *server, *server_name, *proxy, *token;
    struct text authority, certificate, key; /* PEM */
};

bool in_cluster(void);
/* From a kubeconfig, or with NULL from the pod's service account. */
int credentials_load(struct arena *arena, const char *kubeconfig, struct credentials *credentials, struct error *error);
