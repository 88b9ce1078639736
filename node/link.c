#include "node/link.h"

#include "base/file.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static bool peer_is(int fd, uid_t uid)
{
    struct ucred peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return false;
    return peer.uid == uid || peer.uid == geteuid();
}

int link_listen(const char *name, struct error *error)
{
    const struct sockaddr_un address = address_of(name);
    SCOPED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 1) < 0)
        return fail_errno(error, "cannot be the front \"%s\"", name);
    return fd_take(&fd);
}

int link_accept(int listener)
{
    SCOPED_FD fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    return fd >= 0 && peer_is(fd, 0) ? fd_take(&fd) : -1;
}

int link_connect(const char *name, struct error *error)
{
    const struct sockaddr_un address = address_of(name);
    SCOPED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        return fail_errno(error, "cannot reach the front \"%s\"", name);
    if (!peer_is(fd, FRONT_UID))
        return fail(error, "the front \"%s\" is refused: it must run as user %d", name, FRONT_UID);
    return fd_take(&fd);
}
