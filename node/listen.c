#include "node/listen.h"

#include "base/file.h"

#include <netdb.h>

/* The kernel would keep megabytes for each client that does not read, and charge them to the agent. */
enum { SEND_BUFFER_BYTES = 48 << 10 };

int listen_on(const char *address, bool must_be_loopback, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *colon = strrchr(address, ':');
    struct addrinfo *found = NULL;
    uint64_t port;

    if (!colon || !parse_u64(colon + 1, &port) || port > UINT16_MAX)
        return fail(error, "--listen takes ADDRESS:PORT, such as 127.0.0.1:9753, or \"off\"; not \"%s\"", address);

    const char *host =
        join(&scratch, split(&scratch, arena_strndup(&scratch, address, (size_t)(colon - address)), "[]"), "");
    if (must_be_loopback && !same(host, "127.0.0.1") && !same(host, "::1"))
        return fail(error, "queries have no authentication, so they are served only on 127.0.0.1 or [::1]; not on %s",
                    address);

    int problem = getaddrinfo(*host ? host : NULL, colon + 1,
                              &(struct addrinfo){.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        return fail(error, "cannot listen on %s: %s", address, gai_strerror(problem));

    SCOPED_FD fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int)) == 0 &&
                   bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    if (!listens)
        error_set_errno(error, "cannot listen on %s", address);
    freeaddrinfo(found);
    return listens ? fd_take(&fd) : -1;
}
