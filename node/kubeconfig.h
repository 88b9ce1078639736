/* How to reach the API server. Loaded for every request, since tokens and certificates rotate on disk. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* What is absent is NULL or empty. */
struct credentials {
    const char *server, *server_name, *proxy, *token;
    struct text authority, certificate, key; /* PEM */
    strings impersonation;                   /* HTTP headers */
};

/* As for kubectl, the first file that sets a value or a name has it, and those of $KUBECONFIG may be missing. */
struct kubeconfigs {
    strings paths;
    bool are_from_environment;
};

/* The file of --kubeconfig, unless that is NULL; else those of $KUBECONFIG. */
struct kubeconfigs kubeconfigs_find(struct arena *arena, const char *option);
bool in_cluster(void);
/* With no kubeconfig, from the pod's service account. */
int credentials_load(struct arena *arena, struct kubeconfigs kubeconfigs, struct credentials *credentials,
                     struct error *error);
