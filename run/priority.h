/*
 * A keeper must read its cgroups before systemd removes them, which is a matter of a millisecond. So it waits at the
 * lowest real-time priority. It goes back to the usual one for work that could keep containers waiting.
 */
#pragma once

#include <stdbool.h>

struct priority {
    bool may_rise;
};

/* Call while privileged. A user, or a cgroup without real-time budget, stays at the usual priority throughout. */
struct priority priority_prepare(void);
void priority_raise(struct priority priority);
void priority_lower(void);

/*
 * For a thread that containers wait for, and the hooks that it runs. On a busy node, the small share of the agent's pod
 * would stretch their milliseconds fiftyfold. Returns whether the kernel allows it.
 */
bool priority_raise_for_hooks(void);
