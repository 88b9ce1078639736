/* Finds an engine's running daemon, whose flags may override its files, and runs an engine's commands. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

struct daemon {
    pid_t pid; /* 0 if none runs */
    strings arguments;
    uint64_t started_ns; /* CLOCK_REALTIME */
};

/* The host's oldest root process named `program`. Ignores those in containers, and Docker's own containerd. */
struct daemon daemon_find(struct arena *arena, const char *program);
/* Each value of the flag `name` or `letter` (may be NULL), after one dash or two, with or without "=". */
strings daemon_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter);
/* The flag's last value, or `usual` if the flag was not given. */
const char *daemon_last_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter,
                             const char *usual);
/* The first of `paths` that has changed since the daemon started; NULL if none has, or no daemon runs. */
const char *daemon_missed_change(const struct daemon *daemon, strings paths);

/* Runs `command` and returns its trimmed output. Fails with its last error line, or after a minute's wait. */
const char *engine_ask(struct arena *arena, strings command, struct error *error);
/* A new list: `words`, followed by the other arguments up to a NULL. */
strings command_with(struct arena *arena, strings words, ...) __attribute__((sentinel));
