/* podman, as root and rootless. */
#pragma once

#include "base/arena.h"

/* Where podman looks for hooks. */
strings podman_hook_dirs(struct arena *arena, bool rootless);
