/* What used a container's CPU time, and behind whom it waited for more. */
#pragma once

#include "base/arena.h"
#include "model/status.h"

enum { MOST_COMMANDS = 10, MOST_NEIGHBOURS = 16 };

/* Longer than the kernel lets any command's name be. */
#define OTHER_COMMANDS "(all other commands)"

struct command_time {
    const char *name;
    uint64_t cpu_ns;
};

enum behind { BEHIND_CONTAINER, BEHIND_SELF, BEHIND_HOST, BEHIND_LIMIT };

struct cpu_wait {
    enum behind behind;
    const char *id, *name; /* of the other container. Without an id, all those that are not told apart. */
    uint64_t wait_ns;
};

struct attribution {
    bool is_wanted;
    enum status status;
    const char *reason;
    LIST(struct command_time) commands;
    LIST(struct cpu_wait) waits;
};

const char *behind_name(enum behind behind);
bool behind_parse(const char *name, enum behind *behind);

/* Each adds to the entry of the same command or party, or else makes one with copies of the strings. */
void attribution_add_command(struct arena *arena, struct attribution *attribution, struct command_time command);
void attribution_add_wait(struct arena *arena, struct attribution *attribution, struct cpu_wait wait);
/* Sorts both lists, longest first, and merges what lies beyond MOST_COMMANDS and MOST_NEIGHBOURS. */
void attribution_rank(struct arena *arena, struct attribution *attribution);
