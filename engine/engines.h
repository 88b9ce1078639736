/* All the engines that oci-perf knows. */
#pragma once

#include "engine/engine.h"

/* Ends with NULL. */
extern const struct engine *const engines[];

/* The annotations that engine_identify reads, as a state_request takes them. */
strings engine_annotation_keys(struct arena *arena);
/* Copies what it needs into `arena`, so that the state can be freed. Reads an engine's files, but never calls it. */
struct identity engine_identify(struct arena *arena, const struct oci_state *state);
/* Whether it is on PATH, and of use to this user. */
bool engine_is_installed(const struct engine *engine, const struct config *config);
