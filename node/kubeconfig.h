/* Loads the API server's address and credentials. Do so for each request: tokens and certificates rotate. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* An absent member is NULL or empty. `authority` is the CA's certificate, and `server_name` is tls-server-name. */
struct credentials {
    const char *server, *server_name, *proxy, *token;
    struct text authority, certificate, key; /* PEM */
    strings impersonation;                   /* HTTP headers */
};

/* The files to merge. The first that has current-context, or an entry of a given name, wins. */
struct kubeconfigs {
    strings paths;
    bool are_from_environment;
};

/* `option`, the value of --kubeconfig; or the files of $KUBECONFIG if `option` is NULL. Never ~/.kube/config. */
struct kubeconfigs kubeconfigs_find(struct arena *arena, const char *option);
/* Whether the environment shows that this process runs in a pod. */
bool in_cluster(void);
/*
 * Reads the kubeconfigs. Uses the pod's service account if none is named, or if none of $KUBECONFIG's exists. Fails for
 * a missing --kubeconfig or a bad file, and for exec plugins, auth providers, passwords and unverified TLS.
 */
int credentials_load(struct arena *arena, struct kubeconfigs kubeconfigs, struct credentials *credentials,
                     struct error *error);
