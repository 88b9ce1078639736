#include "node/clients.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/packed_text.h"
#include "node/protocol.h"

#include <microhttpd.h>
#include <netdb.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel would keep megabytes for each client that does not read, and charge them to the agent. */
enum { SEND_BUFFER_BYTES = 48 << 10 };

enum { IDLE_SECONDS = 30, MOST_CONNECTIONS = 448, SPARE_CONNECTIONS = 64, MOST_WAITING = 256 };
enum { BLOCK_BYTES = 16 << 10, MOST_ANSWER_BYTES = 24 << 20, LONGEST_BODY = 8 << 20 };

/* A question for the cluster is merged here, and not passed to the responder, so it has stages of its own. */
enum stage { IDLE, WAITING, ASKED, WAITING_FOR_CLUSTER, MERGING, ANSWERED, REJECTED, SENDING };

struct client {
    TAILQ_ENTRY(client) entry;
    struct clients *clients;
    struct MHD_Connection *connection;
    enum stage stage;
    bool is_dropped;
    uint64_t active_ns;
    uint64_t number; /* orders the waiting questions */
    struct question *question;
    struct answer *answer;
    struct unpacker position;
    int file; /* the body of a question for the cluster, and later its answer; or -1 */
};

static size_t answer_size(const struct answer *answer)
{
    return (size_t)answer->header.passages_length + answer->header.packed_length;
}

static void release_answer(struct client *client)
{
    struct answer *answer = client->answer;

    client->answer = NULL;
    fd_close(&client->file);
    if (!answer || --answer->readers)
        return;
    client->clients->answer_bytes -= answer_size(answer);
    free(answer);
}

/* libmicrohttpd closes the connection when it next runs. */
static void drop(struct client *client)
{
    shutdown(MHD_get_connection_info(client->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
    client->is_dropped = true;
    client->clients->count--;
    release_answer(client);
}

static bool is_suspended(const struct client *client)
{
    return client->stage >= WAITING && client->stage <= MERGING;
}

static struct client *longest_idle(const struct clients *clients, bool must_have_answer)
{
    struct client *found = NULL;

    for (struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry)) {
        if (client->is_dropped || is_suspended(client) || (must_have_answer && !client->answer))
            continue;
        if (!found || client->active_ns < found->active_ns)
            found = client;
    }
    return found;
}

static struct client *add_client(struct clients *clients, struct MHD_Connection *connection)
{
    struct client *client = calloc(1, sizeof *client);
    struct client *idle = clients->count >= MOST_CONNECTIONS ? longest_idle(clients, false) : NULL;

    if (idle)
        drop(idle);
    if (!client)
        return NULL;
    *client = (struct client){.clients = clients, .connection = connection, .active_ns = monotonic_ns(), .file = -1};
    TAILQ_INSERT_TAIL(&clients->all, client, entry);
    clients->count++;
    return client;
}

static void on_connection(void *clients, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct client *client = *context;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *context = add_client(clients, connection);
    } else if (client) {
        TAILQ_REMOVE(&client->clients->all, client, entry);
        client->clients->count -= !client->is_dropped;
        release_answer(client);
        free(client->question);
        free(client);
    }
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_completed(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    struct client *client = client_of(connection);

    (void)unused, (void)state, (void)code;
    if (client) {
        release_answer(client);
        client->stage = IDLE;
    }
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return send_response(
        connection, status,
        MHD_create_response_from_buffer(strlen(text), (void *)(uintptr_t)text, MHD_RESPMEM_PERSISTENT));
}

static ssize_t give_block(void *context, uint64_t offset, char *block, size_t room)
{
    struct client *client = context;

    (void)offset;
    if (!client->answer)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    client->active_ns = monotonic_ns();
    return (ssize_t)unpack(&client->position, block, room) ?: MHD_CONTENT_READER_END_OF_STREAM;
}

static enum MHD_Result send_file(struct client *client)
{
    size_t length = (size_t)lseek(client->file, 0, SEEK_END);

    client->stage = SENDING;
    return send_response(client->connection, MHD_HTTP_OK, MHD_create_response_from_fd(length, fd_take(&client->file)));
}

static enum MHD_Result send_answer(struct client *client)
{
    const struct answer *answer = client->answer;
    const struct answer_header *header = &answer->header;

    client->stage = SENDING;
    client->position = (struct unpacker){answer->bytes, answer->bytes + header->passages_length,
                                         header->passages_length, .packed_length = header->packed_length};
    return send_response(client->connection, header->http_status,
                         MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, give_block, client, NULL));
}

static enum MHD_Result add_argument(void *words, enum MHD_ValueKind kind, const char *key, const char *value)
{
    (void)kind;
    text_printf(words, "%s=%s%c", key, value ?: "", '\0');
    return MHD_YES;
}

static enum MHD_Result suspend(struct client *client, enum stage stage)
{
    if (client->clients->waiting >= MOST_WAITING)
        return say(client->connection, MHD_HTTP_SERVICE_UNAVAILABLE, "too many clients wait for an answer\n");
    client->stage = stage;
    client->number = client->clients->questions++;
    client->clients->waiting++;
    MHD_suspend_connection(client->connection);
    return MHD_YES;
}

static enum MHD_Result ask(struct client *client, const char *path, bool with_arguments)
{
    SCOPED_ARENA(scratch);
    struct text words = {.arena = &scratch};

    text_append(&words, path, strlen(path) + 1);
    if (with_arguments)
        MHD_get_connection_values(client->connection, MHD_GET_ARGUMENT_KIND, add_argument, &words);
    if (words.length >= LONGEST_QUESTION)
        return say(client->connection, MHD_HTTP_URI_TOO_LONG, "the question is too long\n");
    free(client->question);
    client->question = calloc(1, sizeof *client->question);
    if (!client->question)
        return MHD_NO;
    memcpy(client->question->words, words.bytes, words.length);
    return suspend(client, WAITING);
}

/* Compares in a time that does not depend on how much of `sent` is right. */
static bool is_token(const char *sent, const char *token)
{
    size_t length = strlen(token), sent_length = strlen(sent);
    volatile unsigned char difference = sent_length != length;

    for (size_t i = 0; i < sent_length; i++)
        difference |= (unsigned char)(sent[i] ^ token[i % length]);
    return !difference;
}

static bool has_token(struct MHD_Connection *connection, const char *token)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";

    return token && strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0 &&
           is_token(header + strlen("Bearer "), token);
}

/* NULL if the client may have `path`. The files are read each time, so a new token needs no restart. */
static const char *why_unauthorized(const struct client *client, enum audience audience, const char *path)
{
    SCOPED_ARENA(scratch);
    const struct clients *clients = client->clients;

    if (audience == FOR_PEERS)
        return has_token(client->connection, peer_token(&scratch, clients->secret_dir))
                   ? NULL
                   : "this port is for agents that have the same Secret oci-perf-peers\n";
    if (audience == FOR_PLUGIN || !same(path, QUESTION_METRICS) || !clients->token_file)
        return NULL;

    const char *token = sys_read(&scratch, NULL, "%s", clients->token_file);
    if (!token || !*token)
        return "nobody may read /metrics, since the file of --token-file is missing, empty or unreadable\n";
    return has_token(client->connection, token)
               ? NULL
               : "/metrics needs the agent's bearer token; in Kubernetes that is in the Secret oci-perf-metrics\n";
}

/* NULL if the port serves `path`. */
static const char *why_not_served(enum audience audience, const char *path)
{
    bool is_usual = same(path, QUESTION_METRICS) || same(path, QUESTION_READY);

    if (audience == FOR_SCRAPES)
        return is_usual ? NULL : "oci-perf-node serves /metrics, /healthz and /readyz\n";
    if (same(path, PATH_NODE) || (audience == FOR_PLUGIN && is_usual))
        return NULL;
    return "this agent needs the plugin kubectl-oci_perf of its own version, " VERSION "\n";
}

/* libmicrohttpd calls this for each part of the body, and then once more. */
static enum MHD_Result take_body(struct client *client, const char *upload, size_t *upload_size)
{
    if (client->file < 0 && (client->file = memfd_create("question", MFD_CLOEXEC)) < 0)
        return MHD_NO;
    if (!*upload_size)
        return suspend(client, WAITING_FOR_CLUSTER);
    if (write_all(client->file, upload, *upload_size) < 0 || lseek(client->file, 0, SEEK_CUR) > LONGEST_BODY)
        return MHD_NO;
    *upload_size = 0;
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **state)
{
    struct client *client = client_of(connection);
    enum audience audience = (enum audience)(uintptr_t)context;
    bool is_for_cluster = audience == FOR_PLUGIN && same(method, "POST") && same(path, PATH_CLUSTER);

    (void)version;
    if ((*upload_size && !is_for_cluster) || !client || client->is_dropped)
        return MHD_NO;
    client->active_ns = monotonic_ns();
    if (!is_for_cluster && !same(method, "GET") && !same(method, "HEAD"))
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n");
    /* Answering the first call, which brings only the headers, would close the connection. */
    if (!*state) {
        *state = client;
        return MHD_YES;
    }
    if (client->stage == ANSWERED)
        return is_for_cluster ? send_file(client) : send_answer(client);
    if (is_for_cluster && client->stage == REJECTED)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the agent could not make the answer; see its log\n");
    if (is_for_cluster)
        return take_body(client, upload, upload_size);
    if (same(path, "/healthz"))
        return say(connection, MHD_HTTP_OK, "ok\n");
    if (why_not_served(audience, path))
        return say(connection, MHD_HTTP_NOT_FOUND, why_not_served(audience, path));

    const char *refusal = why_unauthorized(client, audience, path);
    if (refusal)
        return say(connection, MHD_HTTP_UNAUTHORIZED, refusal);
    if (client->stage == REJECTED || !client->clients->has_responder)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                   "the agent behind this front is not running; see its log\n");
    return ask(client, path, same(path, PATH_NODE));
}

static int listen_on(const char *address, bool must_be_loopback, struct error *error)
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

struct MHD_Daemon *clients_listen(struct clients *clients, const char *address, enum audience audience,
                                  struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text key = {.arena = &scratch}, certificate = {.arena = &scratch};
    bool is_tls = audience == FOR_PEERS;

    if (is_tls && (file_read(AT_FDCWD, arena_printf(&scratch, "%s/" PEER_KEY, clients->secret_dir), &key, error) < 0 ||
                   file_read(AT_FDCWD, arena_printf(&scratch, "%s/" PEER_CERTIFICATE, clients->secret_dir),
                             &certificate, error) < 0))
        return NULL;

    int fd = listen_on(address, audience == FOR_PLUGIN, error);
    if (fd < 0)
        return NULL;

    struct MHD_OptionItem tls[] = {{is_tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, key.bytes},
                                   {MHD_OPTION_HTTPS_MEM_CERT, 0, certificate.bytes},
                                   {MHD_OPTION_END, 0, NULL}};
    error_set(error, "cannot serve on %s%s", address, is_tls ? " with that key and certificate" : "");
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (is_tls ? MHD_USE_TLS : 0), 0, NULL, NULL,
                            on_request, (void *)(uintptr_t)audience, MHD_OPTION_LISTEN_SOCKET, fd,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)(MOST_CONNECTIONS + SPARE_CONNECTIONS), MHD_OPTION_NOTIFY_CONNECTION,
                            on_connection, clients, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_ARRAY,
                            tls, MHD_OPTION_END);
}

const struct question *clients_next_question(struct clients *clients, bool may_scrape)
{
    const struct client *next = NULL;

    for (const struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry)) {
        if (client->stage != WAITING || (!may_scrape && same(client->question->words, QUESTION_METRICS)))
            continue;
        if (!next || client->number < next->number)
            next = client;
    }
    for (struct client *client = TAILQ_FIRST(&clients->all); next && client; client = TAILQ_NEXT(client, entry))
        if (client->stage == WAITING && memcmp(client->question, next->question, sizeof *next->question) == 0)
            client->stage = ASKED;
    return next ? next->question : NULL;
}

static void resume(struct client *client, enum stage stage)
{
    client->stage = stage;
    client->active_ns = monotonic_ns();
    client->clients->waiting--;
    MHD_resume_connection(client->connection);
}

void clients_answer(struct clients *clients, struct answer *answer)
{
    for (struct client *idle; clients->answer_bytes > MOST_ANSWER_BYTES && (idle = longest_idle(clients, true));)
        drop(idle);
    answer->readers = 0;
    for (struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry)) {
        if (client->stage == ASKED) {
            client->answer = answer;
            answer->readers++;
            resume(client, ANSWERED);
        }
    }
    if (answer->readers)
        clients->answer_bytes += answer_size(answer);
    else
        free(answer);
}

int clients_next_for_cluster(struct clients *clients)
{
    struct client *next = NULL;

    for (struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry))
        if (client->stage == WAITING_FOR_CLUSTER && (!next || client->number < next->number))
            next = client;
    if (next)
        next->stage = MERGING;
    return next ? next->file : -1;
}

void clients_answer_for_cluster(struct clients *clients, int file)
{
    for (struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry)) {
        if (client->stage == MERGING) {
            fd_close(&client->file);
            client->file = fd_take(&file);
            resume(client, client->file < 0 ? REJECTED : ANSWERED);
        }
    }
    fd_close(&file);
}

void clients_reject_waiting(struct clients *clients, bool also_for_cluster)
{
    for (struct client *client = TAILQ_FIRST(&clients->all); client; client = TAILQ_NEXT(client, entry))
        if (is_suspended(client) && (also_for_cluster || client->stage <= ASKED))
            resume(client, REJECTED);
}
