/*
 * Holds a Docker container at its start until the hook has attached. Docker calls no hook unless its daemon is set up
 * for that. But with --init it first runs /sbin/docker-init, and a mount puts the program of hold/ there. That program
 * waits on a socket while this process calls the hook.
 */
#pragma once

#include "base/temporary_directory.h"
#include "engine/run_arguments.h"
#include "measure/private_hook.h"

/* The caller sets `arena` and `docker`, and `listener` to -1. */
struct docker_hold {
    struct arena *arena;
    strings docker;                       /* the command, with its global options */
    const char *program;                  /* the path of the hold program on the host */
    struct temporary_directory directory; /* that holds the socket */
    int listener;
    size_t served; /* containers for which the hook was called */
};

/* The bytes of the hold program, which is linked statically. */
struct text docker_hold_program(struct arena *arena);
/* Installs the program below report_dir, and listens. Also fails if this user cannot count Docker's containers. */
int docker_hold_open(struct docker_hold *hold, const struct config *config, struct error *error);
void docker_hold_close(struct docker_hold *hold);
/* Fails for arguments of "docker run" under which Docker would not start the hold program. */
int docker_hold_check(const struct run_arguments *arguments, struct error *error);
/* Appends the options that mount the hold program. Fails if the user gave --init, and docker-init is missing. */
int docker_hold_add_options(struct docker_hold *hold, const struct run_arguments *arguments, strings *command,
                            struct error *error);
/* Call when `listener` is readable. Calls the hook for the waiting container, and then releases the container. */
void docker_hold_serve(struct docker_hold *hold, const struct private_hook *hook);
