/* Loads the API server's address and credentials. Do so for each request: tokens and certificates rotate. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* A member that is absent is NULL or empty. */
struct credentials {
    const char *server, *server_name, *proxy, *token;
    struct text authority, certificate, key; /* PEM */
    strings impersonation;                   /* HTTP headers */
};

/* As with kubectl, the first file that sets a value wins, and files from $KUBECONFIG may be missing. */
struct kubeconfigs {
    strings paths;
    bool are_from_environment;
};

/* `option`, the value of --kubeconfig; or the files of $KUBECONFIG if `option` is NULL. */
struct kubeconfigs kubeconfigs_find(struct arena *arena, const char *option);
/* Whether the environment shows that this process runs in a pod. */
bool in_cluster(void);
/* Reads the kubeconfigs, or else the pod's service account. Refuses exec plugins, passwords and unverified TLS. */
int credentials_load(struct arena *arena, struct kubeconfigs kubeconfigs, struct credentials *credentials,
                     struct error *error);
