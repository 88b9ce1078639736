#include "node/responder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "node/link.h"
#include "node/queries.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HTTP_OK = 200, HTTP_SERVER_ERROR = 500, RECONNECT_MILLISECONDS = 200, QUIET_ATTEMPTS = 50 };

static bool is_ready(const struct responder *responder, short events)
{
    struct pollfd waits[] = {{responder->link, events, 0}, {responder->stop_fd, POLLIN, 0}};

    return TEMP_FAILURE_RETRY(poll(waits, LENGTH(waits), -1)) > 0 && !waits[1].revents;
}

static bool receive_question(const struct responder *responder, struct question *question)
{
    for (size_t received = 0; received < sizeof *question;) {
        if (!is_ready(responder, POLLIN))
            return false;

        ssize_t got = recv(responder->link, question->words + received, sizeof *question - received, MSG_DONTWAIT);
        if (got <= 0)
            return false;
        received += (size_t)got;
    }
    memset(question->words + sizeof question->words - 2, 0, 2);
    return true;
}

static bool send_bytes(const struct responder *responder, const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        if (!is_ready(responder, POLLOUT))
            return false;

        ssize_t put = send(responder->link, (const char *)bytes + sent, length - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (put < 0 && errno != EAGAIN)
            return false;
        sent += (size_t)MAX(put, 0);
    }
    return true;
}

static bool send_text(const struct responder *responder, uint32_t status, const char *text)
{
    const struct answer_header header = {status, 0, (uint32_t)strlen(text)};

    return send_bytes(responder, &header, sizeof header) && send_bytes(responder, text, header.packed_length);
}

static bool send_metrics(const struct responder *responder)
{
    SCOPED_ARENA(arena);
    struct exposition exposition;
    struct error error;
    size_t length = 0;

    if (tracker_scrape(responder->tracker, &arena, &exposition, &error) < 0)
        return send_text(responder, HTTP_SERVER_ERROR, error.message);

    const struct text *passages = &exposition.passages.bytes;
    each (family, exposition.families)
        length += family->length;
    if (passages->length + length > LONGEST_ANSWER)
        return send_text(responder, HTTP_SERVER_ERROR, "there are too many series to serve; lower --keep-ended\n");

    const struct answer_header header = {HTTP_OK, (uint32_t)passages->length, (uint32_t)length};
    bool is_sent =
        send_bytes(responder, &header, sizeof header) && send_bytes(responder, passages->bytes, passages->length);
    each (family, exposition.families)
        is_sent = is_sent && send_bytes(responder, family->bytes, family->length);
    return is_sent;
}

static bool answer(const struct responder *responder, const struct question *question)
{
    SCOPED_ARENA(arena);
    strings arguments = {0};

    if (same(question->words, QUESTION_METRICS))
        return send_metrics(responder);
    if (same(question->words, QUESTION_READY))
        return send_text(responder, HTTP_OK, "ok\n");

    const char *end = question->words + sizeof question->words;
    for (const char *word = question->words; (word += strlen(word) + 1) < end && *word;)
        *PUSH(&arena, &arguments) = word;
    return send_text(responder, HTTP_OK, query_answer(&arena, responder->tracker->config, question->words, arguments));
}

static void serve_link(struct responder *responder)
{
    struct question question;

    while (receive_question(responder, &question) && answer(responder, &question))
        malloc_trim(0);
    fd_close(&responder->link);
}

static void *work(void *argument)
{
    struct responder *responder = argument;
    struct error error;

    if (!responder->front_name) {
        serve_link(responder);
        return NULL;
    }
    for (unsigned failures = 0;
         poll(&(struct pollfd){responder->stop_fd, POLLIN, 0}, 1, failures ? RECONNECT_MILLISECONDS : 0) <= 0;) {
        responder->link = link_connect(responder->front_name, &error);
        if (responder->link >= 0) {
            serve_link(responder);
            failures = 0;
        }
        /* Its container may be starting. */
        if (++failures == QUIET_ATTEMPTS)
            log_warning("%s", error.message);
    }
    return NULL;
}

int responder_start(struct responder *responder, struct error *error)
{
    return pthread_create(&responder->thread, NULL, work, responder) == 0 ? 0 : fail(error, "cannot start a thread");
}

void responder_stop(struct responder *responder)
{
    pthread_join(responder->thread, NULL);
}
