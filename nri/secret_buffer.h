/*
 * Memory for NRI's messages, which carry every container's environment, secrets included. The buffer has a fixed size,
 * is left out of core dumps, and is wiped after each message.
 */
#pragma once

#include "base/error.h"

struct secret_buffer {
    unsigned char *bytes; /* NULL while the buffer is closed */
    size_t size, used;
};

/* Reserves `size` bytes of address space. Only the pages that are used take memory. */
int secret_buffer_open(struct secret_buffer *buffer, size_t size, struct error *error);
void secret_buffer_close(struct secret_buffer *buffer);
/* Allocates `size` bytes, which are valid until the next wipe. NULL if the buffer is full. */
void *secret_buffer_take(struct secret_buffer *buffer, size_t size);
void secret_buffer_wipe(struct secret_buffer *buffer);
