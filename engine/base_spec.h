/* The OCI spec from which containerd's CRI makes each container's. */
#pragma once

#include "engine/hook_call.h"

/* What CRI starts from when it has none. */
int base_spec_default(struct arena *arena, const struct json **spec, struct error *error);
/* A spec's "hooks": the others' that are not ours, and the call unless it is NULL. */
void base_spec_put_hooks(struct arena *arena, struct json_writer *writer, const struct json *others,
                         const struct hook_call *call);
/* The spec with the hook added, or for a NULL call taken out. */
struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call);
/* Whether it calls the hook before a container starts. */
bool base_spec_call(struct arena *arena, const struct json *spec, struct hook_call *call);
