/* Reads the next reports of a list of files in a second thread, while the caller works on the earlier ones. */
#pragma once

#include "model/report.h"

#include <pthread.h>

enum { READ_AHEAD_FILES = 32 };

/* Set `dir` and `files`, leave the rest zero, and end with read_ahead_close. */
struct read_ahead {
    int dir;
    strings files;

    struct read_batch {
        int dir;
        strings files;
        _Atomic size_t begun; /* how many of the files some thread has begun to read */
        struct arena arenas[READ_AHEAD_FILES];
        struct report *reports[READ_AHEAD_FILES];
    } ready, coming;
    pthread_t thread;
    bool has_thread;
};

/*
 * The report in the file with that index, whose memory is moved to `arena`. Each index must be taken in turn. NULL if
 * the caller has to read the file itself: it is among the first, or large, or is not one valid report.
 */
const struct report *read_ahead_take(struct read_ahead *ahead, size_t index, struct arena *arena);
void read_ahead_close(struct read_ahead *ahead);
