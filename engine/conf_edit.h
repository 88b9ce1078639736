/*
 * Edits hooks_dir in a user's own containers.conf, for which podman reads no drop-ins. Comments in the file mark the
 * edit, so that undoing it keeps whatever the owner has changed since.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Sets hooks_dir to `dirs`. Fails if the file is unreadable or no TOML, or its "engine" table is inline. */
int conf_set_hook_dirs(const char *path, strings dirs, struct error *error);
/* Undoes conf_set_hook_dirs. Succeeds without a change if the file is missing or has no marked edit. */
int conf_undo_edit(const char *path, struct error *error);
