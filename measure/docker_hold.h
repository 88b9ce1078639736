/*
 * Docker calls no hook unless its daemon is set up for that. But with --init it starts /sbin/docker-init first, and a
 * mount can put the program of hold/ there. That waits on a socket while this process calls the hook.
 */
#pragma once

#include "base/temporary_directory.h"
#include "engine/run_arguments.h"
#include "measure/own_hook.h"

struct docker_hold {
    struct arena *arena;
    strings docker;                       /* the command, with its global options */
    const char *program;                  /* on the host */
    struct temporary_directory directory; /* that holds the socket */
    int listener;
    size_t served;
};

/* The bytes of that program, which is static. */
struct text docker_hold_program(struct arena *arena);
int docker_hold_open(struct docker_hold *hold, const struct config *config, struct error *error);
void docker_hold_close(struct docker_hold *hold);
/* Fails for arguments under which Docker would not start it. */
int docker_hold_check(const struct run_arguments *arguments, struct error *error);
/* Appends the options of "docker run" that bring it in. */
int docker_hold_add_options(struct docker_hold *hold, const struct run_arguments *arguments, strings *command,
                            struct error *error);
/* For when the listener is readable: calls the hook for the container that waits, and lets it go. */
void docker_hold_serve(struct docker_hold *hold, const struct own_hook *hook);
