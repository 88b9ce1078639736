/* Recognizes container runtimes and engines by the command name of a process, as in /proc/PID/comm. */
#pragma once

#include <stdbool.h>

/* Whether a container's first process with this name is still the runtime, and has yet to exec the program. */
bool command_is_runtime_init(const char *command);
/* Whether a process with this name, outside any container, belongs to a container engine or runtime. */
bool command_is_engine(const char *command);
