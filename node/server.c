#include "node/server.h"

#include "base/file.h"

#include <microhttpd.h>
#include <netdb.h>

enum { IDLE_SECONDS = 30, MOST_CONNECTIONS = 512 };

static enum MHD_Result answer(struct MHD_Connection *connection, unsigned status, const char *body)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), (void *)(uintptr_t)body, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *tracker, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **state)
{
    SCOPED_ARENA(arena);
    struct text body = {.arena = &arena};
    struct error error;

    (void)version, (void)upload, (void)upload_size;
    if (!same(method, "GET") && !same(method, "HEAD"))
        return answer(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n");
    /* Answering the first call, which brings only the headers, would close the connection. */
    if (!*state) {
        *state = tracker;
        return MHD_YES;
    }
    if (same(path, "/healthz"))
        return answer(connection, MHD_HTTP_OK, "ok\n");
    if (!same(path, "/metrics"))
        return answer(connection, MHD_HTTP_NOT_FOUND, "oci-perf-node serves /metrics and /healthz\n");
    if (tracker_scrape(tracker, &body, &error) < 0)
        return answer(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, error.message);
    return answer(connection, MHD_HTTP_OK, body.bytes);
}

static int listen_on(const char *address, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *colon = strrchr(address, ':');
    struct addrinfo *found = NULL;
    uint64_t port;

    if (!colon || !parse_u64(colon + 1, &port) || port > UINT16_MAX)
        return fail(error, "--listen takes ADDRESS:PORT, such as 127.0.0.1:9753, or \"off\"; not \"%s\"", address);

    const char *host =
        join(&scratch, split(&scratch, arena_strndup(&scratch, address, (size_t)(colon - address)), "[]"), "");
    int problem = getaddrinfo(*host ? host : NULL, colon + 1,
                              &(struct addrinfo){.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        return fail(error, "cannot listen on %s: %s", address, gai_strerror(problem));

    SCOPED_FD fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    if (!listens)
        error_set_errno(error, "cannot listen on %s", address);
    freeaddrinfo(found);
    return listens ? fd_take(&fd) : -1;
}

struct MHD_Daemon *server_start(const char *address, struct tracker *tracker, struct error *error)
{
    int fd = listen_on(address, error);

    if (fd < 0)
        return NULL;
    error_set(error, "cannot serve on %s", address);
    return MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, tracker,
                            MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_END);
}

void server_stop(struct MHD_Daemon **server)
{
    if (*server)
        MHD_stop_daemon(*server);
}
