/* The plugin's question: its command line, and what it has learnt from the API server with the user's own rights. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct agent {
    const char *node, *pod;
    const char *address; /* NULL if the pod has none yet */
    bool is_ready, is_leaving;
};

typedef LIST(struct agent) agent_list;

/* A pod, ReplicaSet or ControllerRevision. A member that it lacks is NULL or 0. */
struct api_object {
    const char *kind, *name, *node, *owner;
    const char *uid; /* of the pod as its node knows it; a static pod's mirror has another */
    uint64_t revision;
    const char *waiting; /* why some of a pod's containers do not run, such as "ImagePullBackOff" */
};

struct question {
    strings arguments;
    const char *namespace;           /* of kubectl's context, or NULL */
    const char *token;               /* after STATUS_GET_TOKEN */
    const char *asked_pod;           /* the agent that has got the question */
    agent_list agents;               /* all their pods, of which a node has two during an upgrade */
    strings looked_up;               /* the OBJECTS of each STATUS_LOOK_UP so far */
    LIST(struct api_object) objects; /* what those have found, as far as the user may see it */
    unsigned waits;                  /* how often the plugin has waited */
};

/* Each line of `text` is a keyword and its words; see packaging/kubectl-oci_perf. Unknown keywords are passed over. */
struct question question_parse(struct arena *arena, const char *text);
/* The best agent of each node, by the nodes' names. */
agent_list question_nodes(struct arena *arena, const struct question *question);
