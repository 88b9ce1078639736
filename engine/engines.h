/* The list of supported container engines, and the identification of a container under any of them. */
#pragma once

#include "engine/engine.h"

/* Ends with NULL. */
extern const struct engine *const engines[];

/* Finds a container's name, image and pod. The result does not point into `state`. Never runs the engine. */
strings engine_annotation_keys(struct arena *arena);
/* Copies what it needs into `arena`, so that the state can be freed. Reads an engine's files, but never calls it. */
struct identity engine_identify(struct arena *arena, const struct oci_state *state);
/* Whether the engine is on PATH and can serve this user, who may be rootless. */
bool engine_is_installed(const struct engine *engine, const struct config *config);
