/* conmon, which podman and CRI-O leave beside each container. Its command line says much of that container. */
#pragma once

#include "base/text.h"

struct conmon {
    const char *id, *name, *bundle, *pid_file, *exit_dir; /* each but the first may be NULL */
};

/* False for any other program's command line, and for the conmon of a "podman exec". */
bool conmon_parse(strings arguments, struct conmon *conmon);
