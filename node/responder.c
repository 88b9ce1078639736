#include "node/responder.h"

#include "base/file.h"
#include "base/log.h"
#include "node/link.h"
#include "node/stop.h"

#include <errno.h>
#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HTTP_OK = 200, HTTP_SERVER_ERROR = 500, RECONNECT_MILLISECONDS = 200, QUIET_ATTEMPTS = 50 };

/* Receives (POLLIN) or sends (POLLOUT) all the bytes. False if the link has closed or the agent is stopping. */
static bool transfer(const struct responder *responder, short direction, char *bytes, size_t length)
{
    while (length) {
        struct pollfd waits[] = {{responder->link, direction, 0}, {responder->stop_fd, POLLIN, 0}};

        if (TEMP_FAILURE_RETRY(poll(waits, LENGTH(waits), -1)) <= 0 || waits[1].revents)
            return false;

        ssize_t moved = direction == POLLIN ? recv(responder->link, bytes, length, MSG_DONTWAIT)
                                            : send(responder->link, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved < 0 && errno == EAGAIN)
            continue;
        if (moved <= 0)
            return false;
        bytes += moved;
        length -= (size_t)moved;
    }
    return true;
}

static bool send_bytes(const struct responder *responder, const void *bytes, size_t length)
{
    return transfer(responder, POLLOUT, (char *)(uintptr_t)bytes, length);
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

static bool answer(struct responder *responder, const struct question *question)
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
    return send_text(responder, HTTP_OK, queries_answer(&arena, &responder->queries, arguments));
}

static void serve_link(struct responder *responder)
{
    struct question question;

    while (transfer(responder, POLLIN, question.words, sizeof question.words)) {
        memset(question.words + sizeof question.words - 2, 0, 2); /* the front is not trusted to end its words */
        if (!answer(responder, &question))
            break;
        malloc_trim(0);
    }
    fd_close(&responder->link);
}

void *responder_run(void *argument)
{
    struct responder *responder = argument;
    struct error error;

    if (!responder->front_name) {
        serve_link(responder);
        return NULL;
    }
    for (unsigned failures = 0; !stop_wait(responder->stop_fd, failures ? RECONNECT_MILLISECONDS : 0);) {
        responder->link = link_connect(responder->front_name, &error);
        if (responder->link >= 0) {
            serve_link(responder);
            failures = 0;
        }
        /* The front's container may still be starting. */
        if (++failures == QUIET_ATTEMPTS)
            log_warning("%s", error.message);
    }
    queries_close(&responder->queries);
    return NULL;
}
