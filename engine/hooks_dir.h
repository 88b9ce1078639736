/* The hooks.d directories in which podman and CRI-O find hooks: oci-perf's file there, and `doctor`'s check. */
#pragma once

#include "engine/engine.h"

#define SYSTEM_HOOKS "/usr/share/containers/oci/hooks.d"
#define LOCAL_HOOKS "/etc/containers/oci/hooks.d"
/* Of two files with the same name, an engine uses only the one in the later directory. */
#define HOOK_FILE "oci-perf.json"

/* The text of HOOK_FILE. It selects every container if `always`, and else those with an oci-perf/ annotation. */
struct text hooks_dir_file(struct arena *arena, const struct hook_call *call, bool always);
/* Applies hooks_dir from a TOML `section`, such as "crio.runtime", to `dirs`. Returns whether it is set there. */
bool hooks_dir_apply(struct arena *arena, const struct json *document, const char *section, strings *dirs);
/* Sets `dirs` to SYSTEM_HOOKS and applies each of `files`. Skips a missing file, and fails for a malformed one. */
int hooks_dir_configured(struct arena *arena, strings files, const char *section, strings *dirs, struct error *error);
/* The `check` operation of struct engine, for an engine named `engine` that reads `dirs`. */
enum reach hooks_dir_check(struct checklist *list, const char *engine, strings dirs, struct integration *integration);
