/* The list of supported container engines, and the identification of a container under any of them. */
#pragma once

#include "engine/engine.h"

/* Ends with NULL. */
extern const struct engine *const engines[];

/* The annotations of a state that engine_identify reads, beside oci-perf's own. */
strings engine_annotation_keys(struct arena *arena);
/* Finds a container's name, image and pod. Reads an engine's files, but never calls it. Keeps no pointer into `state`.
 */
struct identity engine_identify(struct arena *arena, const struct oci_state *state);
/* Whether the engine is on PATH and can serve this user, who may be rootless. */
bool engine_is_installed(const struct engine *engine, const struct config *config);
