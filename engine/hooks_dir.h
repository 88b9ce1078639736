/* The hooks.d directories through which podman and CRI-O find hooks. */
#pragma once

#include "engine/engine.h"

#define SYSTEM_HOOKS "/usr/share/containers/oci/hooks.d"
#define LOCAL_HOOKS "/etc/containers/oci/hooks.d"
/* Of two files with one name, an engine takes only that of the later directory. */
#define HOOK_FILE "oci-perf.json"

/* For every container, or else for those with an oci-perf/ annotation. */
struct text hooks_dir_file(struct arena *arena, const struct hook_call *call, bool always);
/* Applies what a TOML document sets as hooks_dir in a section such as "crio.runtime". Returns whether it sets it. */
bool hooks_dir_apply(struct arena *arena, const struct json *document, const char *section, strings *dirs);
/* The engines' default with some files applied in turn, for when the engine cannot be asked. */
int hooks_dir_configured(struct arena *arena, strings files, const char *section, strings *dirs, struct error *error);
/* An engine's `check`, given its directories. */
enum reach hooks_dir_check(struct checklist *list, const char *engine, strings dirs, struct wiring *wiring);
