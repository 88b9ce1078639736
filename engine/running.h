/*
 * The containers that run now, whichever engine made them and whether or not they are counted. They are found through
 * the monitors that engines leave beside them, so no engine is asked and none has to answer.
 */
#pragma once

#include "engine/engine.h"

struct running_container {
    struct oci_state state; /* as a runtime would give it to a hook */
    struct identity identity;
};
typedef LIST(struct running_container) running_list;

/* Only this user's, and no pod's pause container. */
running_list running_containers(struct arena *arena);
/* Those of that name or id; or else those whose id begins so. */
running_list running_named(struct arena *arena, running_list all, const char *reference);
