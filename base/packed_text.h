/*
 * Text whose recurring passages are stored once. In the packed form a NUL and four bytes stand for the passage at that
 * offset, so text without a NUL is its own packed form.
 */
#pragma once

#include "base/text.h"

/* Start with `{.bytes.arena = arena}`. */
struct passages {
    struct text bytes; /* each passage with its NUL */
    void *index;
};

/* Returns the passage's offset, which is new only if the passage is. */
uint32_t passages_add(struct passages *passages, const char *passage);
/* Frees what is not in the arena. The bytes stay. */
void passages_close(struct passages *passages);
void packed_add_passage(struct text *packed, uint32_t offset);

/* A position in packed text. A reference that leads nowhere gives nothing. */
struct unpacker {
    const char *passages, *packed;
    size_t passages_length, packed_length;
    size_t at;            /* in `packed` */
    size_t rest_at, rest; /* what is left of the passage that is being given */
};

/* Gives the next bytes, and returns how many: fewer than `room` only at the end. */
size_t unpack(struct unpacker *unpacker, char *out, size_t room);
