/*
 * Compresses text by storing each recurring passage once. In packed text, a NUL and a four-byte offset refer to a
 * passage. All other bytes stand for themselves.
 */
#pragma once

#include "base/text.h"

/* The stored passages. Start with `{.bytes.arena = arena}`. */
struct passages {
    struct text bytes; /* each passage with its NUL */
    void *index;       /* private: a tsearch(3) tree */
};

/* Stores a copy of `passage` unless an equal passage is stored already, and returns the offset. */
uint32_t passages_add(struct passages *passages, const char *passage);
/* Frees the index. `bytes` stays valid. */
void passages_close(struct passages *passages);
/* Appends to `packed` a reference to the passage at `offset`. */
void packed_add_passage(struct text *packed, uint32_t offset);

/* Reads packed text. Set the first four members, and zero the rest. An invalid reference expands to nothing. */
struct unpacker {
    const char *passages, *packed;
    size_t passages_length, packed_length;
    size_t at;            /* in `packed` */
    size_t rest_at, rest; /* the offset and length of the unread part of the current passage */
};

/* Writes up to `room` bytes of expanded text to `out`. Returns how many, which is less only at the end. */
size_t unpack(struct unpacker *unpacker, char *out, size_t room);
