/* The framing on NRI's socket, which multiplexes two streams of ttrpc messages. */
#pragma once

#include "nri/secret_buffer.h"

/* The runtime calls the plugin on CHANNEL_PLUGIN, and the plugin calls the runtime on CHANNEL_RUNTIME. */
enum channel { CHANNEL_PLUGIN = 1, CHANNEL_RUNTIME = 2 };
enum message_type { MESSAGE_REQUEST = 1, MESSAGE_RESPONSE = 2 };
/* ttrpc allows 4 MiB, but a runtime that does not split its list of containers sends up to 16 MiB. */
enum { LONGEST_MESSAGE = 17 << 20, MESSAGE_HEADER = 10 };

struct message {
    enum channel channel;
    uint32_t call; /* ttrpc's stream id, which a response copies from its request */
    unsigned type;
    const unsigned char *bytes; /* NULL if the message was over LONGEST_MESSAGE and has been dropped */
    size_t length;
};

/* The message that is arriving on one channel. */
struct inbox {
    unsigned char header[MESSAGE_HEADER];
    size_t received; /* header included */
    struct secret_buffer body;
};

struct wire {
    int socket, stop_fd;
    enum channel frame_channel;
    size_t frame_left;
    struct inbox inboxes[2];
};

/* Allocates the buffers. Both fds stay the caller's, who must call wire_close even after a failure. */
int wire_open(struct wire *wire, int socket, int stop_fd, struct error *error);
void wire_close(struct wire *wire);
/*
 * Waits for the next message. Fails at `deadline_ns` (CLOCK_MONOTONIC; UINT64_MAX for none), when `stop_fd` is
 * readable, or when the connection ends. Call wire_release_message, which wipes the message, before the next call.
 */
int wire_receive(struct wire *wire, uint64_t deadline_ns, struct message *message, struct error *error);
void wire_release_message(struct wire *wire, const struct message *message);
/* Sends a message without blocking. Fails if the frame exceeds 4 KiB, or the socket does not take all of it. */
int wire_send(const struct wire *wire, const struct message *message, struct error *error);
