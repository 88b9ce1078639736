/* Runtimes and engines, known by the command names of their processes, as in /proc/PID/comm. */
#pragma once

#include <stdbool.h>

/* Whether a container's first process of that name is still the runtime's, and so has not executed the program. */
bool command_is_runtimes_init(const char *command);
/* Whether a signal from a process of that name, outside the container, was sent on behalf of a container engine. */
bool command_is_engines(const char *command);
