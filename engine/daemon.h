/* An engine's daemon as it runs now, which is not always as its files say. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

struct daemon {
    pid_t pid; /* 0 if none runs */
    strings arguments;
    uint64_t started_ns; /* CLOCK_REALTIME */
};

/* The machine's own: not one in a container, a user's, or the containerd that Docker starts for itself. */
struct daemon daemon_find(struct arena *arena, const char *program);
/* Every value of a flag, by its name or its letter, in each of the spellings that Go's programs take. */
strings daemon_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter);
/* The last of them, or else `usual`. */
const char *daemon_last_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter,
                             const char *usual);
/* The first of the files that has changed since it started, or NULL. */
const char *daemon_missed_change(const struct daemon *daemon, strings paths);

/* What an engine's program prints. If it fails or hangs, NULL, and its last words are the error. */
const char *engine_ask(struct arena *arena, strings command, struct error *error);
/* A command of those words, and then the others up to a NULL. */
strings command_with(struct arena *arena, strings words, ...) __attribute__((sentinel));
