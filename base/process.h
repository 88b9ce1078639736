/* Processes, named in ways that a reused pid cannot confuse. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct process {
    pid_t pid;
    uint64_t start_ticks; /* since boot; with the pid, unique until the next boot */
};

/* Fails with ESRCH for a process that is gone or a zombie. */
int process_inspect(pid_t pid, struct process *process, struct error *error);
bool process_is_alive(const struct process *process);
/* On CLOCK_BOOTTIME, rounded down to a tick. */
uint64_t process_start_ns(const struct process *process);

int process_open(pid_t pid);
int process_signal(int pidfd, int signal);
/* Whether the process has ended by that monotonic time; 0 only looks. */
bool process_wait(int pidfd, uint64_t deadline);

/* Equal for two processes to which pids mean the same. */
uint64_t pid_namespace(void);
/* The user as the host sees it: a rootless hook believes itself to be root. */
uid_t host_uid(void);

/* Closes every fd from `first` up. */
void close_fds_from(int first);
