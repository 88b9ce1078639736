/* NRI's socket: two streams of ttrpc messages, cut into frames. */
#pragma once

#include "nri/scratch.h"

/* The runtime calls the plugin on the first, and the plugin calls the runtime on the second. */
enum channel { CHANNEL_PLUGIN = 1, CHANNEL_RUNTIME = 2 };
enum message_type { MESSAGE_REQUEST = 1, MESSAGE_RESPONSE = 2 };
/* ttrpc allows 4 MiB, but a runtime that does not split its list of containers sends up to 16 MiB. */
enum { LONGEST_MESSAGE = 17 << 20, MESSAGE_HEADER = 10 };

struct message {
    enum channel channel;
    uint32_t call; /* a response has its request's */
    unsigned type;
    const unsigned char *bytes; /* NULL for one that was too long, and has been dropped */
    size_t length;
};

/* The message that is arriving on one channel. */
struct inbox {
    unsigned char header[MESSAGE_HEADER];
    size_t received; /* header included */
    struct scratch body;
};

struct wire {
    int socket, stop_fd;
    enum channel frame_channel;
    size_t frame_left;
    struct inbox inboxes[2];
};

/* The caller keeps both fds, and closes the wire even after a failure. */
int wire_open(struct wire *wire, int socket, int stop_fd, struct error *error);
void wire_close(struct wire *wire);
/*
 * Waits for the next message. Fails at that monotonic time, when `stop_fd` is readable, or if the connection has
 * ended. The message stays until wire_forget, which must come before the next call.
 */
int wire_receive(struct wire *wire, uint64_t deadline_ns, struct message *message, struct error *error);
void wire_forget(struct wire *wire, const struct message *message);
/* For a message of a few hundred bytes. Never waits. */
int wire_send(const struct wire *wire, const struct message *message, struct error *error);
