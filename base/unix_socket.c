#include "base/unix_socket.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

union attachment {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr header;
};

/* A socket's own path may have only 107 bytes. */
static struct sockaddr_un address_in(int dir, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir, name);
    return address;
}

int unix_listen(const char *directory, const char *name)
{
    SCOPED_FD dir = dir_open(AT_FDCWD, directory);
    SCOPED_FD fd = dir < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr_un address = address_in(dir, name);

    return fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 8) < 0
               ? -1
               : fd_take(&fd);
}

int unix_connect(const char *directory, const char *name)
{
    SCOPED_FD dir = dir_open(AT_FDCWD, directory);
    SCOPED_FD fd = dir < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const struct sockaddr_un address = address_in(dir, name);

    return fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 ? -1 : fd_take(&fd);
}

static int await(int socket, short events, uint64_t deadline_ns)
{
    while (poll(&(struct pollfd){socket, events, 0}, 1, milliseconds_until(deadline_ns)) <= 0) {
        if (monotonic_ns() >= deadline_ns) {
            errno = ETIMEDOUT;
            return -1;
        }
    }
    return 0;
}

int unix_send(int socket, const void *bytes, size_t length, int attached, uint64_t deadline_ns)
{
    union attachment attachment = {.header = {CMSG_LEN(sizeof attached), SOL_SOCKET, SCM_RIGHTS}};

    memcpy(CMSG_DATA(&attachment.header), &attached, sizeof attached);
    for (size_t done = 0; done < length;) {
        struct iovec part = {(char *)(uintptr_t)bytes + done, length - done};
        const struct msghdr message = {.msg_iov = &part,
                                       .msg_iovlen = 1,
                                       .msg_control = &attachment,
                                       .msg_controllen = done || attached < 0 ? 0 : sizeof attachment};
        ssize_t sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0 && (errno != EAGAIN || await(socket, POLLOUT, deadline_ns) < 0))
            return -1;
        done += (size_t)MAX(sent, 0);
    }
    return 0;
}

int unix_receive(int socket, void *bytes, size_t length, int *attached, uint64_t deadline_ns)
{
    for (size_t done = 0; done < length;) {
        union attachment attachment;
        struct iovec part = {(char *)bytes + done, length - done};
        struct msghdr message = {.msg_iov = &part,
                                 .msg_iovlen = 1,
                                 .msg_control = &attachment,
                                 .msg_controllen = attached ? sizeof attachment : 0};
        ssize_t received = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

        if (received == 0)
            errno = EPIPE;
        if (received <= 0 && (errno != EAGAIN || await(socket, POLLIN, deadline_ns) < 0))
            return -1;
        if (received > 0 && attached && CMSG_FIRSTHDR(&message))
            memcpy(attached, CMSG_DATA(&attachment.header), sizeof *attached);
        done += (size_t)MAX(received, 0);
    }
    return 0;
}
