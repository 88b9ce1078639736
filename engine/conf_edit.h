/*
 * Setting hooks_dir in a containers.conf that is somebody else's and has no drop-ins. The change is marked in the file
 * itself, so that taking it back keeps whatever its owner has changed meanwhile.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

int conf_set_hook_dirs(const char *path, strings dirs, struct error *error);
/* A file that is gone, or has no such change, is left alone. */
int conf_take_back(const char *path, struct error *error);
