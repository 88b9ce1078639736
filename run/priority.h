/*
 * Real-time scheduling. A keeper has about a millisecond to read its cgroups before systemd removes them, so it waits
 * at the lowest real-time priority. It returns to normal priority for work that could keep containers waiting.
 */
#pragma once

#include <stdbool.h>

/* Sets the rlimits that priority_raise needs. Call while privileged. If this returns false, do not raise. */
bool priority_prepare(void);
/* Has no effect where the kernel refuses, as in a cgroup without a real-time budget. */
void priority_raise(void);
void priority_lower(void);
/*
 * Raises the calling thread, and the hooks that it starts, and returns whether the kernel allowed it. Containers wait
 * for those hooks, and on a busy node the small CPU share of the agent's pod would slow them fiftyfold.
 */
bool priority_raise_for_hooks(void);
