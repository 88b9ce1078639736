/*
 * One gRPC call is written out here, since loading a library for gRPC would delay every container's start. The request
 * is the same frames each time, and of the answer only the DATA frames are read.
 */
#include "engine/cri.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/unix_socket.h"
#include "engine/engine.h"
#include "engine/pod_owner.h"

#include <errno.h>
#include <libgen.h>

#define TIMEOUT (250 * MILLISECOND)
#define CRIO_SOCKET "/var/run/crio/crio.sock"
#define POD_UID_LABEL "io.kubernetes.pod.uid"

/* HTTP/2. A server sends no more than its first window without being asked to. */
enum { FRAME_DATA, FRAME_HEADERS, FRAME_RESET = 3, FRAME_SETTINGS, FRAME_GO_AWAY = 7 };
enum { END_STREAM = 1, END_HEADERS = 4, FRAME_HEADER_BYTES = 9, LONGEST_FRAME = 16384, FIRST_WINDOW = 65535 };
enum { GRPC_HEADER_BYTES = 5 };
/* The numbers of fields in CRI's api.proto. */
enum { REQUEST_FILTER = 1, FILTER_LABELS = 3, RESPONSE_PODS = 1, POD_LABELS = 5, MAP_KEY = 1, MAP_VALUE = 2 };
/* With this, every length in the request fits in one byte. */
enum { LONGEST_UID = 64, LENGTH_DELIMITED = 2 };

/* containerd's shim has the socket among its arguments. At prestart, the runtime is between it and the container. */
static const char *find_socket(struct arena *arena, const struct oci_state *state)
{
    pid_t pid = state->pid;

    if (crio_identity.is_creator(state))
        return CRIO_SOCKET;
    for (int level = 0; level < 3 && (pid = process_parent(pid)); level++) {
        const strings arguments = process_arguments(arena, pid);

        for (size_t i = 1; i + 1 < arguments.count && strstr(arguments.items[0], "containerd-shim"); i++)
            if (same(arguments.items[i], "-address"))
                return arguments.items[i + 1];
    }
    return NULL;
}

static void add_frame(struct text *out, char type, char flags, const struct text *payload)
{
    text_append(out, (char[FRAME_HEADER_BYTES]){0, 0, (char)payload->length, type, flags, [8] = type != FRAME_SETTINGS},
                FRAME_HEADER_BYTES);
    text_append(out, text_string(payload), payload->length);
}

static void add_header(struct text *out, const char *name, const char *value)
{
    text_printf(out, "%c%c%s%c%s", 0, (char)strlen(name), name, (char)strlen(value), value);
}

static const char *field(struct arena *arena, int number, const char *contents)
{
    return arena_printf(arena, "%c%c%s", number << 3 | LENGTH_DELIMITED, (char)strlen(contents), contents);
}

static struct text make_request(struct arena *arena, const char *uid)
{
    const char *label = arena_printf(arena, "%s%s", field(arena, MAP_KEY, POD_UID_LABEL), field(arena, MAP_VALUE, uid));
    const char *message = field(arena, REQUEST_FILTER, field(arena, FILTER_LABELS, label));
    struct text request = {.arena = arena}, headers = {.arena = arena}, data = {.arena = arena};

    text_add(&request, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    add_frame(&request, FRAME_SETTINGS, 0, &data);
    add_header(&headers, ":method", "POST");
    add_header(&headers, ":scheme", "http");
    add_header(&headers, ":path", "/runtime.v1.RuntimeService/ListPodSandbox");
    add_header(&headers, ":authority", "localhost");
    add_header(&headers, "content-type", "application/grpc");
    add_header(&headers, "te", "trailers");
    add_frame(&request, FRAME_HEADERS, END_HEADERS, &headers);
    text_append(&data, (char[GRPC_HEADER_BYTES]){[4] = (char)strlen(message)}, GRPC_HEADER_BYTES);
    text_add(&data, message);
    add_frame(&request, FRAME_DATA, END_STREAM, &data);
    return request;
}

/* A pod's labels come before its annotations, so the start of a long answer is enough. */
static int receive_answer(int socket, struct text *answer, uint64_t deadline_ns)
{
    while (answer->length < FIRST_WINDOW / 2) {
        unsigned char header[FRAME_HEADER_BYTES];

        if (unix_receive(socket, header, sizeof header, NULL, deadline_ns) < 0)
            return -1;

        size_t length = (size_t)(header[0] << 16 | header[1] << 8 | header[2]);
        errno = EPROTO;
        if (length > LONGEST_FRAME || header[3] == FRAME_RESET || header[3] == FRAME_GO_AWAY ||
            unix_receive(socket, text_reserve(answer, length), length, NULL, deadline_ns) < 0)
            return -1;
        answer->length += header[3] == FRAME_DATA ? length : 0;
        if (header[3] == FRAME_HEADERS && header[4] & END_STREAM)
            break;
    }
    return 0;
}

struct message {
    const unsigned char *at, *end;
};

static uint64_t take_number(struct message *message)
{
    uint64_t number = 0;

    for (unsigned shift = 0; message->at < message->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*message->at & 0x7f) << shift;
        if (!(*message->at++ & 0x80))
            break;
    }
    return number;
}

/* Advances to the next field with that number, and returns its contents. `at` is NULL if there is none. */
static struct message take_field(struct message *message, uint64_t wanted)
{
    while (message->at < message->end) {
        uint64_t tag = take_number(message), length = take_number(message);
        const unsigned char *start = message->at;

        if ((tag & 7) != LENGTH_DELIMITED)
            continue;
        message->at += MIN(length, (uint64_t)(message->end - start));
        if (tag >> 3 == wanted)
            return (struct message){start, message->at};
    }
    return (struct message){0};
}

static const char *string_field(struct arena *arena, struct message message, uint64_t number)
{
    const struct message found = take_field(&message, number);

    return found.at ? arena_strndup(arena, (const char *)found.at, (size_t)(found.end - found.at)) : "";
}

static label_list labels_of_first_pod(struct arena *arena, const struct text *answer)
{
    const unsigned char *bytes = (const unsigned char *)text_string(answer);
    struct message response = {bytes + MIN(GRPC_HEADER_BYTES, answer->length), bytes + answer->length};
    struct message pod = take_field(&response, RESPONSE_PODS);
    label_list labels = {0};

    for (struct message label; (label = take_field(&pod, POD_LABELS)).at;)
        *PUSH(arena, &labels) =
            (struct label){string_field(arena, label, MAP_KEY), string_field(arena, label, MAP_VALUE)};
    return labels;
}

int cri_find_owner(struct arena *arena, const struct oci_state *state, struct container *container, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *uid = container->pod.uid;
    bool is_wanted =
        uid && strlen(uid) <= LONGEST_UID && container->pod.name && !oci_annotation(state, ANNOTATION_WORKLOAD);
    const char *path = is_wanted ? find_socket(&scratch, state) : NULL;

    if (!path)
        return 0;

    uint64_t deadline_ns = monotonic_ns() + TIMEOUT;
    SCOPED_FD socket = unix_connect(dirname(arena_strdup(&scratch, path)), basename(arena_strdup(&scratch, path)));
    struct text request = make_request(&scratch, uid), answer = {.arena = &scratch};
    if (socket < 0 && errno == ENOENT)
        return 0;
    if (socket < 0 || unix_send(socket, request.bytes, request.length, -1, deadline_ns) < 0 ||
        receive_answer(socket, &answer, deadline_ns) < 0)
        return fail_errno(error, "its pod's workload is not known, since the engine gave no answer at %s", path);

    const struct pod_owner owner = pod_owner_of(&scratch, container->pod.name, labels_of_first_pod(&scratch, &answer));
    container->pod.workload = arena_strdup(arena, owner.workload);
    container->pod.revision = container->pod.revision ?: arena_strdup(arena, owner.revision);
    return 0;
}
