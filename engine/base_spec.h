/* containerd's base_runtime_spec: the OCI spec from which its CRI plugin derives the spec of each container. */
#pragma once

#include "engine/hook_call.h"

/* Gets the spec that CRI uses when it has no base spec, by running "ctr oci spec". Fails if ctr does. */
int base_spec_default(struct arena *arena, const struct json **spec, struct error *error);
/* Writes a "hooks" member: the hooks in `others` except oci-perf's, and then `call`. Both may be NULL. */
void base_spec_put_hooks(struct arena *arena, struct json_writer *writer, const struct json *others,
                         const struct hook_call *call);
/* The JSON text of `spec`, with `call` in place of any oci-perf hook. A NULL `call` only removes the hook. */
struct text base_spec_file(struct arena *arena, const struct json *spec, const struct hook_call *call);
/* Whether `spec` calls oci-perf's hook before a container starts. If so, sets `call`. */
bool base_spec_call(struct arena *arena, const struct json *spec, struct hook_call *call);
