/*
 * What each engine's file provides. There are two tables, so that the hook, which only identifies containers, links
 * none of the set-up.
 */
#pragma once

#include "config/config.h"
#include "engine/checklist.h"
#include "engine/hook_call.h"
#include "oci/state.h"

struct identity {
    struct container container;
    bool is_pause;             /* it only holds a pod's namespaces */
    const char *guest_runtime; /* "Kata" or "gVisor", whose processes the host does not see; else NULL */
};

/* The annotations in which an engine tells who a container is. */
struct identity_keys {
    const char *name, *image, *namespace, *pod, *uid, *type, *runtime;
};

#define ANNOTATION_MANAGER "io.container.manager"
/* The NRI plugin describes a container with containerd's annotations, and adds these two. */
#define NRI_ANNOTATION_IMAGE_ID "io.kubernetes.cri.image-id"
#define NRI_ANNOTATION_IMAGE_DIGEST "io.kubernetes.cri.image-digest"

struct engine_identity {
    const struct identity_keys *keys;
    const char *other_keys[3]; /* that it reads; the hook keeps no annotation that is not named */
    bool (*has_made)(const struct oci_state *state);
    /* May be NULL. Adds what the keys do not tell; that may point into `arena` or the state. */
    void (*complete)(struct arena *arena, const struct oci_state *state, struct identity *identity);
};

extern const struct identity_keys crio_keys, containerd_keys;
extern const struct engine_identity podman_identity, crio_identity, docker_identity, containerd_identity;

struct setup;
struct trial;

/* For which containers an engine calls the hook, of those that its set-up is meant for. */
enum reach { REACH_NONE, REACH_SOME, REACH_ALL };

/* How it does so. */
struct wiring {
    const char *summary; /* for doctor's "ok" */
    struct hook_call call;
    bool is_always;
    strings client;          /* the command that reaches the engine; none if it cannot run a container now */
    const struct json *spec; /* containerd's base spec */
};

struct engine {
    const char *name;
    const char *program; /* on PATH if the engine is installed */
    bool serves_rootless;
    /* Writes, prints or takes back the engine's files, as the set-up says. */
    int (*set_up)(struct setup *setup, struct error *error);
    /* For `doctor`. Adds a finding unless it returns REACH_ALL; only then does it fill in the wiring. */
    enum reach (*check)(struct checklist *list, const struct config *config, struct wiring *wiring);
    /* Runs a container that should be counted, and removes it. May be NULL. */
    int (*run_trial)(struct trial *trial, const struct wiring *wiring, struct error *error);
};

extern const struct engine podman_engine, crio_engine, containerd_engine, docker_engine;
