#include "query/read_ahead.h"

#include "base/file.h"

#include <unistd.h>

/* This bounds the memory of a batch, at about 10 MiB. */
enum { LARGEST_FILE_AHEAD = 64 << 10 };

static void *parse_batch(void *context)
{
    struct read_batch *batch = context;
    char bytes[LARGEST_FILE_AHEAD];
    struct error error;

    for (size_t i = 0; i < batch->files.count; i++) {
        SCOPED_FD fd = file_open(batch->dir, batch->files.items[i], &error);
        ssize_t length = fd < 0 ? -1 : read(fd, bytes, LARGEST_FILE_AHEAD);

        if (length <= 0 || length == LARGEST_FILE_AHEAD ||
            json_parse(&batch->arenas[i], bytes, (size_t)length, &batch->roots[i], &error) < 0)
            batch->roots[i] = NULL;
    }
    return NULL;
}

static void free_batch(struct read_batch *batch)
{
    for (size_t i = 0; i < batch->files.count; i++)
        arena_free(&batch->arenas[i]);
}

static void take_coming_batch(struct read_ahead *ahead)
{
    free_batch(&ahead->ready);
    if (ahead->has_thread)
        pthread_join(ahead->thread, NULL);
    ahead->has_thread = false;
    ahead->ready = ahead->coming;
    ahead->coming = (struct read_batch){0};
}

/* The first batch starts no thread, since most commands want only a few reports. */
const struct json *read_ahead_take(struct read_ahead *ahead, size_t index, struct arena *arena)
{
    size_t next = index + READ_AHEAD_FILES;

    if (index % READ_AHEAD_FILES == 0)
        take_coming_batch(ahead);
    if (index % READ_AHEAD_FILES == 0 && index && next < ahead->files.count) {
        ahead->coming.dir = ahead->dir;
        ahead->coming.files = (strings){ahead->files.items + next, MIN(ahead->files.count - next, READ_AHEAD_FILES)};
        ahead->has_thread = pthread_create(&ahead->thread, NULL, parse_batch, &ahead->coming) == 0;
    }
    arena_adopt(arena, &ahead->ready.arenas[index % READ_AHEAD_FILES]);
    return ahead->ready.roots[index % READ_AHEAD_FILES];
}

void read_ahead_close(struct read_ahead *ahead)
{
    take_coming_batch(ahead);
    free_batch(&ahead->ready);
}
