/*
 * What the plugin, the agents and oci-perf-cluster agree on. docs/architecture.md describes the way of a question.
 *
 * Each answer has the same form. Its first line has an exit status, and the number of lines of standard error that
 * follow. The rest is standard output.
 */
#pragma once

#include "base/file.h"

/* The plugin posts its question here. One agent gets another's part of the answer from the second. */
#define PATH_CLUSTER "/cluster"
#define PATH_NODE "/node"

/* Exit statuses that make the plugin do something, and then ask again. */
enum {
    STATUS_WAIT = 10, /* for as many seconds as the output says */
    STATUS_LOOK_UP,   /* the output is "NAMESPACE OBJECTS", for "kubectl get" */
    STATUS_GET_TOKEN, /* of the ServiceAccount that stands for the right to record stacks */
};

#define PROFILER_AUDIENCE "oci-perf"

/* The files of a Kubernetes TLS Secret, which all agents share. */
#define PEER_CERTIFICATE "tls.crt"
#define PEER_KEY "tls.key"

/*
 * The bearer token between agents; NULL if the Secret is missing. It is the key itself. That tells the receiver nothing
 * new, since it is sent only through TLS, to a server that has proved that it has this key.
 */
static inline const char *peer_token(struct arena *arena, const char *secret_dir)
{
    const strings words = split(arena, secret_dir ? sys_read(arena, NULL, "%s/" PEER_KEY, secret_dir) : NULL, " \r\n");

    return words.count ? join(arena, words, "") : NULL;
}
