/* The hooks.d directories through which podman and CRI-O find hooks. */
#pragma once

#include "base/checklist.h"
#include "engine/hook_call.h"

#define SYSTEM_HOOKS "/usr/share/containers/oci/hooks.d"
#define LOCAL_HOOKS "/etc/containers/oci/hooks.d"
/* Of two files with one name, an engine takes only that of the later directory. */
#define HOOK_FILE "oci-perf.json"

/* For every container, or else for those with an oci-perf/ annotation. */
struct text hooks_dir_file(struct arena *arena, const struct hook_call *call, bool always);
/* What the last of some TOML files and their drop-in directories sets as hooks_dir, or else the engines' default. */
strings hooks_dir_configured(struct arena *arena, strings toml_files);
/* A TOML drop-in that adds one directory to those that the engine reads now. */
struct text hooks_dir_drop_in(struct arena *arena, const char *section, strings dirs, const char *added);
/* For `doctor`. Returns whether a file in the directories names the hook. */
bool hooks_dir_check(struct checklist *list, const char *engine, strings dirs);
