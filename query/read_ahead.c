#include "query/read_ahead.h"

#include "base/file.h"
#include "store/codec.h"

#include <unistd.h>

/* This bounds the memory of a batch, at about 10 MiB. */
enum { LARGEST_FILE_AHEAD = 64 << 10 };

static struct report *read_report(struct arena *arena, int dir, const char *file)
{
    char bytes[LARGEST_FILE_AHEAD];
    struct error error;
    SCOPED_FD fd = file_open(dir, file, &error);
    ssize_t length = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);
    struct report *report = NEW(arena, struct report, 1);
    const struct json *root;

    if (length <= 0 || length == sizeof bytes || json_parse(arena, bytes, (size_t)length, &root, &error) < 0)
        return NULL;
    return report_from_json(arena, root, report, &error) < 0 ? NULL : report;
}

/* Both threads may run this at once. */
static void *read_batch(void *context)
{
    struct read_batch *batch = context;

    for (size_t i; (i = batch->begun++) < batch->files.count;)
        batch->reports[i] = read_report(&batch->arenas[i], batch->dir, batch->files.items[i]);
    return NULL;
}

/* The usual stack of 8 MiB would count against a limit on memory. */
static bool start_thread(struct read_ahead *ahead)
{
    CLEANUP(pthread_attr_destroy) pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * (size_t)LARGEST_FILE_AHEAD);
    return pthread_create(&ahead->thread, &attributes, read_batch, &ahead->coming) == 0;
}

static void free_batch(struct read_batch *batch)
{
    for (size_t i = 0; i < batch->files.count; i++)
        arena_free(&batch->arenas[i]);
}

static void take_coming_batch(struct read_ahead *ahead)
{
    free_batch(&ahead->ready);
    read_batch(&ahead->coming);
    if (ahead->has_thread)
        pthread_join(ahead->thread, NULL);
    ahead->has_thread = false;
    ahead->ready = ahead->coming;
    ahead->coming = (struct read_batch){0};
}

/* The first batch starts no thread, since most commands want only a few reports. */
const struct report *read_ahead_take(struct read_ahead *ahead, size_t index, struct arena *arena)
{
    size_t next = index + READ_AHEAD_FILES;

    if (index % READ_AHEAD_FILES == 0)
        take_coming_batch(ahead);
    if (index % READ_AHEAD_FILES == 0 && index && next < ahead->files.count) {
        ahead->coming.dir = ahead->dir;
        ahead->coming.files = (strings){ahead->files.items + next, MIN(ahead->files.count - next, READ_AHEAD_FILES)};
        ahead->has_thread = start_thread(ahead);
    }
    arena_adopt(arena, &ahead->ready.arenas[index % READ_AHEAD_FILES]);
    return ahead->ready.reports[index % READ_AHEAD_FILES];
}

void read_ahead_close(struct read_ahead *ahead)
{
    ahead->coming.begun = READ_AHEAD_FILES;
    take_coming_batch(ahead);
    free_batch(&ahead->ready);
}
