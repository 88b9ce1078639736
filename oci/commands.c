#include "oci/commands.h"

#include "base/text.h"

/* crun executes a copy of itself through an fd, which gives it that fd's number or the copy's name. */
bool command_is_runtime_init(const char *command)
{
    bool is_fd_number = *command && !command[strspn(command, "0123456789")];

    return ends_with(command, ":[2:INIT]") || starts_with(command, "crun") || starts_with(command, "memfd:crun") ||
           is_fd_number;
}

bool command_is_engine(const char *command)
{
    return starts_with_any(command,
                           STRINGS("runc", "crun", "youki", "conmon", "podman", "crio", "containerd", "dockerd"));
}
