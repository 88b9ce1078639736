#include "node/responder.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "engine/hook_call.h"
#include "node/link.h"
#include "node/stop.h"

#include <errno.h>
#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

#define QUERY_TIMEOUT (20 * SECOND)
#define SELECTION "name image namespace pod pod-uid workload label digest "

/* A query's memory counts against the limit of the agent's container. */
enum { MOST_RUNS_LISTED = 1000, LONGEST_OUTPUT = 16 << 20, EXIT_USAGE = 2 };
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

/* What `kubectl oci-perf` may ask: four commands that only read, with those of their options that name no file. */
static const struct query_type {
    const char *path;
    const char *options, *flags;
    const char *fixed; /* an argument that the command always gets; may be NULL */
} query_types[] = {
    {"/show", SELECTION "since until format", "with-setup", NULL},
    {"/ls", SELECTION "since until by limit format", "with-setup", NULL},
    {"/top", SELECTION "sort", "", "--iterations=1"},
    {"/doctor", "", "json", "--no-trial"},
};

static int add_argument(struct arena *arena, const struct query_type *type, const char *argument, strings *command,
                        struct error *error)
{
    const char *key = arena_strndup(arena, argument, strcspn(argument, "="));
    const char *value = argument[strlen(key)] ? argument + strlen(key) + 1 : "";
    uint64_t limit;

    if (same(key, "timeout")) /* kubectl adds this one by itself */
        return 0;
    if (strings_contain(split(arena, type->flags, " "), key)) {
        *PUSH(arena, command) = arena_printf(arena, "--%s", key);
        return 0;
    }
    if (!strings_contain(split(arena, type->options, " "), key))
        return fail(error, "\"%s\" does not take --%.100s through kubectl", type->path + 1, key);
    if (same(key, "limit") && (!parse_u64(value, &limit) || !limit || limit > MOST_RUNS_LISTED))
        return fail(error, "--limit takes a number from 1 to %d through kubectl", MOST_RUNS_LISTED);
    *PUSH(arena, command) = arena_printf(arena, "--%s=%s", key, value);
    return 0;
}

static int make_command(struct arena *arena, const struct config *config, const char *path, strings arguments,
                        strings *command, struct error *error)
{
    const struct query_type *type = query_types;

    while (type < query_types + LENGTH(query_types) && !same(type->path, path))
        type++;
    if (type == query_types + LENGTH(query_types))
        return fail(error, "the agent answers show, ls, top and doctor");
    if (own_command(arena, "oci-perf", config, command, error) < 0)
        return -1;
    *PUSH(arena, command) = type->path + 1;
    if (type->fixed)
        *PUSH(arena, command) = type->fixed;
    each (argument, arguments)
        if (add_argument(arena, type, *argument, command, error) < 0)
            return -1;
    return 0;
}

static const char *refusal(struct arena *arena, int status, const char *message)
{
    return arena_printf(arena, "%d 1\noci-perf: %s\n", status, printable(arena, message));
}

/*
 * Runs oci-perf for a path such as "/show" and arguments such as "pod=web". The answer's first line has the exit status
 * and the number of lines of standard error that follow. The rest is standard output.
 */
static const char *query_answer(struct arena *arena, const struct config *config, const char *path, strings arguments)
{
    struct text output = {.arena = arena}, errors = {.arena = arena}, answer = {.arena = arena};
    strings command = {0};
    struct error error;

    if (make_command(arena, config, path, arguments, &command, &error) < 0)
        return refusal(arena, EXIT_USAGE, error.message);

    int status =
        child_run(command, (struct child_streams){NULL, &output, &errors}, monotonic_ns() + QUERY_TIMEOUT, &error);
    if (status < 0)
        return refusal(arena, EXIT_FAILURE, error.message);
    if (output.length > LONGEST_OUTPUT)
        return refusal(arena, EXIT_FAILURE, "the answer is over 16 MiB; select fewer runs");

    strings lines = split(arena, text_string(&errors), "\n");
    text_printf(&answer, "%d %zu\n", status, lines.count);
    each (line, lines)
        text_printf(&answer, "%s\n", *line);
    text_add(&answer, text_string(&output));
    return answer.bytes;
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
    return NULL;
}
