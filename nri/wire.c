#include "nri/wire.h"

#include "base/clock.h"

#include <arpa/inet.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { FRAME_HEADER = 8, LONGEST_SENT_FRAME = 4096 };

static uint32_t get_u32(const unsigned char *bytes)
{
    uint32_t number;

    memcpy(&number, bytes, sizeof number);
    return ntohl(number);
}

static void set_u32(unsigned char *bytes, size_t number)
{
    memcpy(bytes, &(uint32_t){htonl((uint32_t)number)}, sizeof(uint32_t));
}

int wire_open(struct wire *wire, int socket, int stop_fd, struct error *error)
{
    *wire = (struct wire){socket, .stop_fd = stop_fd};
    for (size_t i = 0; i < LENGTH(wire->inboxes); i++)
        if (secret_buffer_open(&wire->inboxes[i].body, LONGEST_MESSAGE, error) < 0)
            return -1;
    return 0;
}

void wire_close(struct wire *wire)
{
    for (size_t i = 0; i < LENGTH(wire->inboxes); i++)
        secret_buffer_close(&wire->inboxes[i].body);
}

static int receive_bytes(const struct wire *wire, unsigned char *bytes, size_t length, uint64_t deadline_ns,
                         struct error *error)
{
    for (size_t received = 0; received < length;) {
        struct pollfd waits[] = {{wire->socket, POLLIN, 0}, {wire->stop_fd, POLLIN, 0}};

        if (poll(waits, LENGTH(waits), deadline_ns == UINT64_MAX ? -1 : milliseconds_until(deadline_ns)) == 0)
            return fail(error, "the runtime does not answer");
        if (waits[1].revents)
            return fail(error, "the agent is stopping");
        if (!waits[0].revents)
            continue;

        ssize_t got = recv(wire->socket, bytes + received, length - received, MSG_DONTWAIT);
        if (got <= 0)
            return fail(error, "the runtime has closed the connection");
        received += (size_t)got;
    }
    return 0;
}

static int begin_frame(struct wire *wire, uint64_t deadline_ns, struct error *error)
{
    unsigned char header[FRAME_HEADER];

    if (receive_bytes(wire, header, sizeof header, deadline_ns, error) < 0)
        return -1;
    if (get_u32(header) != CHANNEL_PLUGIN && get_u32(header) != CHANNEL_RUNTIME)
        return fail(error, "what comes from the socket is not NRI");
    wire->frame_channel = (enum channel)get_u32(header);
    wire->frame_left = get_u32(header + 4);
    return 0;
}

/* Takes as much of the frame as belongs to the inbox's header, or else to its body. */
static int receive_part(struct wire *wire, struct inbox *inbox, uint64_t deadline_ns, struct error *error)
{
    unsigned char *destination = inbox->header + MIN(inbox->received, MESSAGE_HEADER);
    size_t wanted = MESSAGE_HEADER - MIN(inbox->received, MESSAGE_HEADER);

    if (!wanted) {
        size_t length = get_u32(inbox->header), at = inbox->received - MESSAGE_HEADER;

        /* A message that is too long is discarded, by reading each part to the start of the buffer. */
        destination = inbox->body.bytes + (length > LONGEST_MESSAGE ? 0 : at);
        wanted = MIN(length - at, LONGEST_MESSAGE);
        inbox->body.used = MIN(length, LONGEST_MESSAGE);
    }
    wanted = MIN(wanted, wire->frame_left);
    wire->frame_left -= wanted;
    inbox->received += wanted;
    return receive_bytes(wire, destination, wanted, deadline_ns, error);
}

int wire_receive(struct wire *wire, uint64_t deadline_ns, struct message *message, struct error *error)
{
    for (;;) {
        if (!wire->frame_left && begin_frame(wire, deadline_ns, error) < 0)
            return -1;

        struct inbox *inbox = &wire->inboxes[wire->frame_channel - CHANNEL_PLUGIN];
        if (receive_part(wire, inbox, deadline_ns, error) < 0)
            return -1;

        size_t length = get_u32(inbox->header);
        if (inbox->received == MESSAGE_HEADER + length) {
            *message = (struct message){wire->frame_channel, get_u32(inbox->header + 4), inbox->header[8],
                                        length > LONGEST_MESSAGE ? NULL : inbox->body.bytes, length};
            return 0;
        }
    }
}

void wire_release_message(struct wire *wire, const struct message *message)
{
    struct inbox *inbox = &wire->inboxes[message->channel - CHANNEL_PLUGIN];

    secret_buffer_wipe(&inbox->body);
    inbox->received = 0;
}

int wire_send(const struct wire *wire, const struct message *message, struct error *error)
{
    unsigned char frame[LONGEST_SENT_FRAME] = {0}, *header = frame + FRAME_HEADER;
    size_t length = FRAME_HEADER + MESSAGE_HEADER + message->length;

    if (length > sizeof frame)
        return fail(error, "a message to the runtime is too long");
    set_u32(frame, message->channel);
    set_u32(frame + 4, MESSAGE_HEADER + message->length);
    set_u32(header, message->length);
    set_u32(header + 4, message->call);
    header[8] = (unsigned char)message->type;
    memcpy(header + MESSAGE_HEADER, message->bytes, message->length);
    if (send(wire->socket, frame, length, MSG_NOSIGNAL | MSG_DONTWAIT) != (ssize_t)length)
        return fail(error, "the runtime has closed the connection");
    return 0;
}
