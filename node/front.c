#include "node/front.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/hook_call.h"
#include "node/protocol.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/socket.h>

#define LONGEST_SCRAPE_PAUSE (2 * SECOND)
#define MERGING_TIMEOUT (170 * SECOND)

/* Between two looks at the Secret, and at the time that merging has taken. */
enum { CHECK_MILLISECONDS = 10000 };

int front_open(struct front *front, const char *address, struct error *error)
{
    const char *addresses[] = {[FOR_SCRAPES] = address, [FOR_PLUGIN] = front->queries};

    front->merging = JOB_NONE;
    TAILQ_INIT(&front->clients.all);
    front->clients.has_responder = front->link >= 0;
    for (enum audience i = 0; i < LENGTH(addresses); i++) {
        if (!addresses[i])
            continue;
        front->daemons[i] = clients_listen(&front->clients, addresses[i], i, error);
        if (!front->daemons[i])
            return -1;
    }
    return 0;
}

static void lose_responder(struct front *front)
{
    fd_close(&front->link);
    free(front->incoming.answer);
    front->incoming = (__typeof__(front->incoming)){0};
    front->clients.has_responder = false;
    clients_reject_waiting(&front->clients, false);
}

static void accept_responder(struct front *front)
{
    int link = link_accept(front->listener);

    if (link < 0)
        return;
    lose_responder(front);
    front->link = link;
    front->clients.has_responder = true;
}

static void ask_next(struct front *front)
{
    bool is_free = front->link >= 0 && !front->incoming.is_awaited;
    const struct question *question =
        is_free ? clients_next_question(&front->clients, monotonic_ns() >= front->next_scrape_ns) : NULL;

    if (!question)
        return;
    front->incoming =
        (__typeof__(front->incoming)){true, same(question->words, QUESTION_METRICS), .asked_ns = monotonic_ns()};
    if (send(front->link, question, sizeof *question, MSG_DONTWAIT | MSG_NOSIGNAL) != sizeof *question)
        lose_responder(front);
}

/* Returns 1 once all `length` bytes have come, 0 before that, and -1 if the link has failed. */
static int receive_up_to(struct front *front, void *bytes, size_t length)
{
    size_t *received = &front->incoming.received;

    while (*received < length) {
        ssize_t got = recv(front->link, (char *)bytes + *received, length - *received, MSG_DONTWAIT);

        if (got <= 0)
            return got < 0 && errno == EAGAIN ? 0 : -1;
        *received += (size_t)got;
    }
    *received = 0;
    return 1;
}

static int receive_answer(struct front *front)
{
    struct answer_header *header = &front->incoming.header;
    int has_header = front->incoming.answer ? 1 : receive_up_to(front, header, sizeof *header);

    if (has_header <= 0)
        return has_header;

    size_t length = (size_t)header->passages_length + header->packed_length;
    if (!front->incoming.answer && length <= LONGEST_ANSWER)
        front->incoming.answer = malloc(sizeof(struct answer) + length);
    if (!front->incoming.answer)
        return -1;
    front->incoming.answer->header = *header;
    return receive_up_to(front, front->incoming.answer->bytes, length);
}

static void on_link(struct front *front)
{
    int is_whole = front->incoming.is_awaited ? receive_answer(front) : -1;
    uint64_t now = monotonic_ns();

    if (is_whole < 0)
        lose_responder(front);
    if (is_whole <= 0)
        return;
    /* However often clients ask, scrapes take no more than about half a CPU. */
    if (front->incoming.is_scrape)
        front->next_scrape_ns = now + MIN(now - front->incoming.asked_ns, LONGEST_SCRAPE_PAUSE);
    clients_answer(&front->clients, front->incoming.answer);
    front->incoming = (__typeof__(front->incoming)){0};
}

static void run_daemons(struct front *front)
{
    for (size_t i = 0; i < LENGTH(front->daemons); i++)
        if (front->daemons[i])
            MHD_run(front->daemons[i]);
}

/* The Secret may be created or replaced while the agent runs. libmicrohttpd must not be stopped while a client waits.
 */
static void follow_secret(struct front *front)
{
    SCOPED_ARENA(scratch);
    const char *token =
        front->peers && !front->clients.waiting ? peer_token(&scratch, front->clients.secret_dir) : NULL;
    struct MHD_Daemon **daemon = &front->daemons[FOR_PEERS];
    struct error error;

    if (!token || hash_string(token) == front->secret_hash)
        return;
    front->secret_hash = hash_string(token);
    if (*daemon)
        MHD_stop_daemon(*daemon);
    if (!(*daemon = clients_listen(&front->clients, front->peers, FOR_PEERS, &error)))
        log_warning("other agents cannot ask this one: %s", error.message);
}

static int start_merging(struct front *front, int question, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *program = own_program_path(&scratch, "oci-perf-cluster", error);
    strings command =
        STRINGS(program, "--merge", front->queries, "--peer-port", front->peers ? strrchr(front->peers, ':') + 1 : "",
                "--peer-secret", front->clients.secret_dir);

    command.count = front->peers ? command.count : 3;
    return program ? job_start(&front->merging, command, question, MERGING_TIMEOUT, error) : -1;
}

static void merge_next(struct front *front)
{
    struct error error;
    int question = front->merging.pid ? -1 : clients_next_for_cluster(&front->clients);

    if (question >= 0 && start_merging(front, question, &error) < 0) {
        log_warning("%s", error.message);
        clients_answer_for_cluster(&front->clients, -1);
        run_daemons(front);
    }
}

static int timeout_milliseconds(const struct front *front)
{
    bool waits_for_pause =
        front->clients.waiting && monotonic_ns() < front->next_scrape_ns + SECOND && !front->incoming.is_awaited;
    MHD_UNSIGNED_LONG_LONG shortest = front->peers || front->merging.pid ? CHECK_MILLISECONDS : INT32_MAX, timeout;

    if (waits_for_pause)
        shortest = MIN(shortest, (unsigned)MAX(milliseconds_until(front->next_scrape_ns), 10));
    for (size_t i = 0; i < LENGTH(front->daemons); i++)
        if (front->daemons[i] && MHD_get_timeout(front->daemons[i], &timeout) == MHD_YES)
            shortest = MIN(shortest, timeout);
    return (int)shortest;
}

static int epoll_fd(struct MHD_Daemon *daemon)
{
    return daemon ? MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd : -1;
}

void *front_run(void *argument)
{
    struct front *front = argument;

    for (;;) {
        follow_secret(front);

        struct pollfd waits[] = {{front->stop_fd, POLLIN, 0},
                                 {front->link, POLLIN, 0},
                                 {front->listener, POLLIN, 0},
                                 {front->merging.pidfd, POLLIN, 0},
                                 {epoll_fd(front->daemons[FOR_SCRAPES]), POLLIN, 0},
                                 {epoll_fd(front->daemons[FOR_PLUGIN]), POLLIN, 0},
                                 {epoll_fd(front->daemons[FOR_PEERS]), POLLIN, 0}};

        poll(waits, LENGTH(waits), timeout_milliseconds(front));
        if (waits[0].revents)
            return NULL;
        if (waits[1].revents)
            on_link(front);
        if (waits[2].revents)
            accept_responder(front);
        if (front->merging.pid && job_is_over(&front->merging))
            clients_answer_for_cluster(&front->clients, job_finish(&front->merging));
        run_daemons(front);
        ask_next(front);
        merge_next(front);
    }
}

void front_close(struct front *front)
{
    /* The library must not be stopped while a connection is suspended. */
    lose_responder(front);
    if (front->merging.pid)
        clients_answer_for_cluster(&front->clients, job_finish(&front->merging));
    clients_reject_waiting(&front->clients, true);
    run_daemons(front);
    for (size_t i = 0; i < LENGTH(front->daemons); i++)
        if (front->daemons[i])
            MHD_stop_daemon(front->daemons[i]);
    fd_close(&front->listener);
}
