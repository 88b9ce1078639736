#include "base/packed_text.h"

#include <search.h>

struct known_passage {
    const char *passage;
    uint32_t offset;
};

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct known_passage *)a)->passage, ((const struct known_passage *)b)->passage);
}

uint32_t passages_add(struct passages *passages, const char *passage)
{
    struct known_passage entry = {passage, (uint32_t)passages->bytes.length};
    const struct known_passage *const *found = tfind(&entry, &passages->index, compare_entries);

    if (found)
        return (*found)->offset;
    text_append(&passages->bytes, passage, strlen(passage) + 1);
    /* Text that grows leaves its old bytes in the arena, so this stays valid. */
    entry.passage = passages->bytes.bytes + entry.offset;
    tsearch(arena_copy(passages->bytes.arena, &entry, 1, sizeof entry), &passages->index, compare_entries);
    return entry.offset;
}

void passages_close(struct passages *passages)
{
    arena_tree_free(&passages->index);
}

void packed_add_passage(struct text *packed, uint32_t offset)
{
    char reference[1 + sizeof offset] = "";

    memcpy(reference + 1, &offset, sizeof offset);
    text_append(packed, reference, sizeof reference);
}

static void enter_passage(struct unpacker *unpacker)
{
    uint32_t offset = UINT32_MAX;

    if (unpacker->at + sizeof offset < unpacker->packed_length)
        memcpy(&offset, unpacker->packed + unpacker->at + 1, sizeof offset);
    unpacker->at += 1 + sizeof offset;
    if (offset >= unpacker->passages_length)
        return;
    unpacker->rest_at = offset;
    unpacker->rest = strnlen(unpacker->passages + offset, unpacker->passages_length - offset);
}

size_t unpack(struct unpacker *unpacker, char *out, size_t room)
{
    size_t given = 0;

    while (given < room && (unpacker->rest || unpacker->at < unpacker->packed_length)) {
        size_t length = 0;

        if (unpacker->rest) {
            length = MIN(unpacker->rest, room - given);
            memcpy(out + given, unpacker->passages + unpacker->rest_at, length);
            unpacker->rest_at += length;
            unpacker->rest -= length;
        } else if (unpacker->packed[unpacker->at]) {
            length =
                strnlen(unpacker->packed + unpacker->at, MIN(unpacker->packed_length - unpacker->at, room - given));
            memcpy(out + given, unpacker->packed + unpacker->at, length);
            unpacker->at += length;
        } else {
            enter_passage(unpacker);
        }
        given += length;
    }
    return given;
}
