#include "nri/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "nri/wire.h"

#include <stdio.h>

#define SYNCHRONIZE_TIMEOUT (30 * SECOND)
enum { EVENT_REMOVE_POD = 3, EVENT_START = 6, EVENT_STOP = 10 };
enum { LONGEST_OWN_MESSAGE = 256, UNPACKING_ROOM = 6 * LONGEST_MESSAGE };
/* Far above the 250 pods of a large node. */
enum { MOST_LISTED = 10000, MOST_LISTED_ANNOTATION_BYTES = 16 << 20 };

/* A long list comes in several messages, and a container may come before its pod. */
struct listing {
    struct arena arena;
    LIST(struct nri_pod) pods;
    LIST(struct nri_container) containers;
    size_t annotation_bytes;
    bool is_truncated;
};

struct session {
    const struct nri_handler *handler;
    struct wire wire;
    struct secret_buffer unpacked;
    struct listing listing;
    char runtime[64], version[64];
    bool list_is_complete, is_synchronized;
};

struct packed {
    unsigned char bytes[LONGEST_OWN_MESSAGE];
    size_t length;
};

static void session_close(struct session *session)
{
    wire_close(&session->wire);
    secret_buffer_close(&session->unpacked);
    arena_free(&session->listing.arena);
}

static struct packed pack(const ProtobufCMessage *message)
{
    struct packed packed;

    packed.length = protobuf_c_message_pack(message, packed.bytes);
    return packed;
}

static void *allocate(void *buffer, size_t size)
{
    return secret_buffer_take(buffer, size);
}

static void skip_free(void *buffer, void *memory)
{
    (void)buffer, (void)memory;
}

/* Decodes a message of `type`. NULL if the message is malformed or needs too much memory. */
static const void *unpack_as(struct session *session, const ProtobufCMessageDescriptor *type,
                             const unsigned char *bytes, size_t length)
{
    ProtobufCAllocator allocator = {allocate, skip_free, &session->unpacked};

    return protobuf_c_message_unpack(type, &allocator, length, bytes);
}

static int register_plugin(struct session *session, struct error *error)
{
    Nri__Registration registration = NRI__REGISTRATION__INIT;
    Nri__Request request = NRI__REQUEST__INIT;

    /* A late index, so that few other plugins run between the start of counting and the program's start. */
    registration.index = (char[]){"90"};
    registration.name = session->handler->on_starting ? (char[]){"oci-perf"} : (char[]){"oci-perf-list"};
    struct packed payload = pack(&registration.base);
    request.service = (char[]){"nri.pkg.api.v1alpha1.Runtime"};
    request.method = (char[]){"RegisterPlugin"};
    request.payload = (ProtobufCBinaryData){payload.length, payload.bytes};

    const struct packed packed = pack(&request.base);
    return wire_send(&session->wire,
                     &(struct message){CHANNEL_RUNTIME, 1, MESSAGE_REQUEST, packed.bytes, packed.length}, error);
}

static int check_registration(struct session *session, const struct message *message, struct error *error)
{
    const Nri__Response *response =
        message->bytes ? unpack_as(session, &nri__response__descriptor, message->bytes, message->length) : NULL;

    if (response && response->status && response->status->code)
        return fail(error, "the runtime refuses the plugin: %.200s", response->status->message);
    return 0;
}

static int32_t event_bit(int event)
{
    return 1 << (event - 1);
}

static struct packed configure(struct session *session, const Nri__ConfigureRequest *request)
{
    Nri__ConfigureResponse response = NRI__CONFIGURE_RESPONSE__INIT;

    snprintf(session->runtime, sizeof session->runtime, "%s", request ? request->runtime_name : "");
    snprintf(session->version, sizeof session->version, "%s", request ? request->runtime_version : "");
    /* An empty mask means all events, so a plugin that only lists asks for one that delays no container. */
    response.events =
        session->handler->on_starting ? event_bit(EVENT_START) | event_bit(EVENT_STOP) : event_bit(EVENT_REMOVE_POD);
    return pack(&response.base);
}

static void add_to_listing(struct listing *listing, const Nri__SynchronizeRequest *request)
{
    size_t pods = MIN(request->n_pods, MOST_LISTED - listing->pods.count);
    size_t containers = MIN(request->n_containers, MOST_LISTED - listing->containers.count);

    for (size_t i = 0; i < pods && listing->annotation_bytes < MOST_LISTED_ANNOTATION_BYTES; i++) {
        struct nri_pod *pod = PUSH(&listing->arena, &listing->pods);

        *pod = nri_pod_copy(&listing->arena, request->pods[i]);
        listing->annotation_bytes += nri_pod_size(pod);
    }
    for (size_t i = 0; i < containers; i++)
        *PUSH(&listing->arena, &listing->containers) = nri_container_copy(&listing->arena, request->containers[i]);
    listing->is_truncated |= pods < request->n_pods || containers < request->n_containers ||
                             listing->annotation_bytes >= MOST_LISTED_ANNOTATION_BYTES;
}

static struct packed synchronize(struct session *session, const Nri__SynchronizeRequest *request)
{
    Nri__SynchronizeResponse response = NRI__SYNCHRONIZE_RESPONSE__INIT;

    if (request)
        add_to_listing(&session->listing, request);
    else
        session->listing.is_truncated = true;
    response.more = request && request->more;
    session->list_is_complete = !response.more;
    return pack(&response.base);
}

static int compare_pod_ids(const void *a, const void *b)
{
    return strcmp(((const struct nri_pod *)a)->id, ((const struct nri_pod *)b)->id);
}

static void deliver_listing(struct session *session)
{
    const struct nri_handler *handler = session->handler;
    struct listing *listing = &session->listing;

    if (listing->is_truncated)
        log_warning("the runtime's list of containers is malformed or too long; some that run already are not counted");
    SORT(listing->pods, compare_pod_ids);
    each (container, listing->containers) {
        const struct nri_pod key = {.id = container->pod_id};

        if (listing->pods.count)
            container->pod = bsearch(&key, listing->pods.items, listing->pods.count, sizeof key, compare_pod_ids);
        if (container->pod && container->has_started && *container->id)
            handler->on_listed(handler->context, container);
    }
    arena_free(&listing->arena);
    *listing = (struct listing){0};
    session->list_is_complete = false;
    session->is_synchronized = true;
    if (handler->on_synchronized)
        handler->on_synchronized(handler->context, session->runtime, session->version);
}

static void deliver_event(const struct nri_handler *handler, int event, const Nri__Pod *pod_message,
                          const Nri__Container *container_message)
{
    SCOPED_ARENA(arena);

    if (!pod_message || !container_message || !*container_message->id)
        return;

    const struct nri_pod pod = nri_pod_copy(&arena, pod_message);
    struct nri_container container = nri_container_copy(&arena, container_message);
    container.pod = &pod;
    if (event == EVENT_START && handler->on_starting)
        handler->on_starting(handler->context, &container);
    if (event == EVENT_STOP && handler->on_stopped)
        handler->on_stopped(handler->context, container.id);
}

/* Up to NRI 0.11 a start is a StateChange; later it has its own method. Other methods get an empty response. */
static struct packed handle(struct session *session, const Nri__Request *request)
{
    const unsigned char *bytes = request->payload.data;
    size_t length = request->payload.len;
    bool is_start = same(request->method, "StartContainer");

    if (same(request->method, "Configure"))
        return configure(session, unpack_as(session, &nri__configure_request__descriptor, bytes, length));
    if (same(request->method, "Synchronize"))
        return synchronize(session, unpack_as(session, &nri__synchronize_request__descriptor, bytes, length));
    if (same(request->method, "StateChange")) {
        const Nri__StateChange *change = unpack_as(session, &nri__state_change__descriptor, bytes, length);

        if (change)
            deliver_event(session->handler, change->event, change->pod, change->container);
    } else if (is_start || same(request->method, "StopContainer")) {
        const Nri__ContainerRequest *event = unpack_as(session, &nri__container_request__descriptor, bytes, length);

        if (event)
            deliver_event(session->handler, is_start ? EVENT_START : EVENT_STOP, event->pod, event->container);
    }
    return (struct packed){0};
}

static int answer(struct session *session, const struct message *message, struct error *error)
{
    const Nri__Request *request =
        message->bytes ? unpack_as(session, &nri__request__descriptor, message->bytes, message->length) : NULL;
    Nri__Response response = NRI__RESPONSE__INIT;
    Nri__Status success = NRI__STATUS__INIT;
    struct packed payload = {0};

    if (request)
        payload = handle(session, request);
    else
        log_warning("a message of %zu bytes from the runtime is malformed, or over the limit of %d; it is ignored",
                    message->length, LONGEST_MESSAGE);
    /* Only the list can be too long. Waiting for another would end in a reconnection, and the same list. */
    if (!message->bytes && !session->is_synchronized)
        payload = synchronize(session, NULL);
    response.status = &success;
    response.payload = (ProtobufCBinaryData){payload.length, payload.bytes};

    const struct packed packed = pack(&response.base);
    return wire_send(&session->wire,
                     &(struct message){CHANNEL_PLUGIN, message->call, MESSAGE_RESPONSE, packed.bytes, packed.length},
                     error);
}

static int take_message(struct session *session, uint64_t deadline_ns, struct error *error)
{
    struct message message;
    int result = 0;

    if (wire_receive(&session->wire, deadline_ns, &message, error) < 0)
        return -1;
    if (message.channel == CHANNEL_RUNTIME)
        result = check_registration(session, &message, error);
    else if (message.type == MESSAGE_REQUEST)
        result = answer(session, &message, error);
    wire_release_message(&session->wire, &message);
    secret_buffer_wipe(&session->unpacked);
    return result;
}

int nri_serve(int socket, int stop_fd, const struct nri_handler *handler, struct error *error)
{
    CLEANUP(session_close) struct session session = {.handler = handler};
    uint64_t deadline_ns = monotonic_ns() + SYNCHRONIZE_TIMEOUT;

    if (wire_open(&session.wire, socket, stop_fd, error) < 0 ||
        secret_buffer_open(&session.unpacked, UNPACKING_ROOM, error) < 0 || register_plugin(&session, error) < 0)
        return -1;
    while (handler->on_starting || !session.is_synchronized) {
        if (take_message(&session, session.is_synchronized ? UINT64_MAX : deadline_ns, error) < 0)
            return -1;
        if (session.list_is_complete)
            deliver_listing(&session);
    }
    return 0;
}
