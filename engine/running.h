/*
 * Lists the running containers of every engine, counted or not. They are found through their monitor processes (conmon,
 * conmon-rs, containerd's shims), so an engine that hangs cannot block the search.
 */
#pragma once

#include "engine/engine.h"

struct running_container {
    struct oci_state state; /* as a runtime would give it to a hook */
    struct identity identity;
};
typedef LIST(struct running_container) running_list;

/* This user's running containers, without pods' pause containers. */
running_list running_containers(struct arena *arena);
/* The containers whose name or id equals `reference`; if there are none, those whose id begins with it. */
running_list running_named(struct arena *arena, running_list all, const char *reference);
