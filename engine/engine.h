/*
 * The interface that the file of each container engine (podman, CRI-O, containerd, Docker) implements. It has two
 * tables so that the hook, which only identifies containers, links none of the code for `setup` and `doctor`.
 */
#pragma once

#include "config/config.h"
#include "engine/checklist.h"
#include "engine/hook_call.h"
#include "oci/state.h"

struct identity {
    struct container container;
    bool is_pause;             /* the container only holds its pod's namespaces */
    const char *guest_runtime; /* "Kata" or "gVisor", whose processes the host does not see; else NULL */
};

/* The names of the annotations in which an engine describes a container. `runtime` may be NULL. */
struct identity_keys {
    const char *name, *image, *namespace, *pod, *uid, *type, *runtime;
};

#define ANNOTATION_MANAGER "io.container.manager"
/* The NRI plugin describes a container with containerd's annotations, and adds these two. */
#define NRI_ANNOTATION_IMAGE_ID "io.kubernetes.cri.image-id"
#define NRI_ANNOTATION_IMAGE_DIGEST "io.kubernetes.cri.image-digest"

struct engine_identity {
    const struct identity_keys *keys;
    const char *other_keys[3]; /* further annotations that the engine's code reads; the hook drops the rest */
    /* Whether this engine created the container. */
    bool (*is_creator)(const struct oci_state *state);
    /* Adds what `keys` do not give. The added strings may point into `arena` or into `state`. */
    void (*add_details)(struct arena *arena, const struct oci_state *state, struct identity *identity);
};

extern const struct identity_keys crio_keys, containerd_keys;
extern const struct engine_identity podman_identity, crio_identity, docker_identity, containerd_identity;

struct setup;
struct trial;

/* Whether an engine calls the hook for none, some or all of the containers that it was set up to count. */
enum reach { REACH_NONE, REACH_SOME, REACH_ALL };

/* How an engine calls the hook, as `doctor` has found it. */
struct integration {
    const char *summary; /* for doctor's "ok" */
    struct hook_call call;
    bool is_always;          /* every container is counted, not only those that opt in */
    strings client;          /* the command that reaches the engine; none if it cannot run a container now */
    const struct json *spec; /* containerd's base spec */
};

struct engine {
    const char *name;
    const char *program; /* on PATH if the engine is installed */
    bool serves_rootless;
    /* Writes, prints or removes the engine's files, according to `setup->action`. */
    int (*set_up)(struct setup *setup, struct error *error);
    /* For `doctor`. Either returns REACH_ALL with `integration` filled in, or adds the reason to `list`. */
    enum reach (*check)(struct checklist *list, const struct config *config, struct integration *integration);
    /* Optional. Runs a container that the hook should count, and then removes the container. */
    int (*run_trial)(struct trial *trial, const struct integration *integration, struct error *error);
};

extern const struct engine podman_engine, crio_engine, containerd_engine, docker_engine;
