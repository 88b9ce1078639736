/*
 * Replaces docker-init under "oci-perf run" and "compare". It delays a container until its counters are open, and then
 * executes the container's program, even if the wait has failed.
 */
#include "engine/docker_hold_paths.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 10, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* oci-perf learns this process's pid from the connection, and closes the connection once the counters are open. */
static void await_counters(void)
{
    const struct sockaddr_un address = {AF_UNIX, HOLD_DIRECTORY "/" HOLD_SOCKET};
    const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char nothing;

    if (fd < 0)
        return;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        recv(fd, &nothing, 1, 0);
    close(fd);
}

/* Docker calls it as: /sbin/docker-init -- PROGRAM ARGUMENT... */
int main(int count, char **arguments)
{
    bool has_init = access(HOLD_REAL_INIT, X_OK) == 0;

    /* Without arguments this is the program of doctor's trial container. */
    if (count == 1)
        return 0;
    if (count < 3)
        return EXIT_NOT_FOUND;
    await_counters();
    if (has_init)
        execv(HOLD_REAL_INIT, arguments);
    execvp(arguments[2], arguments + 2);

    int cause = errno;
    fprintf(stderr, "exec %s: %s\n", arguments[2], strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
