/* Parses the next files of a list in a second thread, while the caller works on the earlier ones. */
#pragma once

#include "base/json.h"

#include <pthread.h>

enum { READ_AHEAD_FILES = 32 };

/* Set `dir` and `files`, leave the rest zero, and end with read_ahead_close. */
struct read_ahead {
    int dir;
    strings files;

    struct read_batch {
        int dir;
        strings files;
        struct arena arenas[READ_AHEAD_FILES];
        const struct json *roots[READ_AHEAD_FILES];
    } ready, coming;
    pthread_t thread;
    bool has_thread;
};

/*
 * The parsed file with that index, whose memory is moved to `arena`. Each index must be taken in turn. NULL if the
 * caller has to read the file itself: it is among the first, or large, or cannot be parsed.
 */
const struct json *read_ahead_take(struct read_ahead *ahead, size_t index, struct arena *arena);
void read_ahead_close(struct read_ahead *ahead);
