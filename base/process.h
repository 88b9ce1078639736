/* Processes, named in ways that a reused pid cannot confuse. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/ioctl.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    uint64_t start_ticks; /* since boot; with the pid, unique until the next boot */
    char command[16];     /* its name when it was inspected */
};

enum process_state {
    PROCESS_ALIVE,
    PROCESS_ENDED,   /* gone, or a zombie */
    PROCESS_UNKNOWN, /* /proc does not tell */
};

/* Fills in `process` if it is alive, and else sets the error. */
enum process_state process_inspect(pid_t pid, struct process *process, struct error *error);
/* False for one that /proc does not tell of. */
bool process_has_ended(const struct process *process);
/* Whether the process is known to be neither `ancestor` nor descended from it. */
bool process_is_outside_family(pid_t pid, pid_t ancestor);
/* 0 if it has none, or /proc does not tell. */
pid_t process_parent(pid_t pid);
/* Its command line; none if that cannot be read. */
strings process_arguments(struct arena *arena, pid_t pid);
/* On CLOCK_BOOTTIME, rounded down to a tick. */
uint64_t process_start_ns(const struct process *process);

/* /proc/PID/stat, for a process that cannot open it later; -1 with errno set. */
int process_open_status(pid_t pid);
enum process_stage { PROCESS_GOING_ON, PROCESS_EXITING, PROCESS_REAPED };
/* Of the process whose status file that is. A zombie is still exiting. */
enum process_stage process_stage(int status_file);

/* A pidfd that the caller owns; -1 with errno set. */
int process_open(pid_t pid);
int process_signal(int pidfd, int signal);
/* As sigqueue(3). */
int process_signal_with(int pidfd, int signal, int value);
/* Whether the process has ended by that monotonic time; 0 only looks. */
bool process_wait(int pidfd, uint64_t deadline);
/* As wait(2) would give it, or -1. Known from Linux 6.15, once its parent has reaped it; the pidfd then hangs up. */
int process_exit_status(int pidfd);
bool kernel_tells_exits(void);
/* As wait(2) would give it, for a process that has ended and that its parent has not reaped yet. Otherwise -1. */
int process_zombie_status(const struct process *process);
/* The request that process_exit makes, for a seccomp filter. */
#define PROCESS_INFO_IOCTL _IOWR(0xFF, 11, char[64])

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"
/* Equal for two processes of one boot. "" if it cannot be read. */
const char *boot_id(struct arena *arena);
/* Equal for two processes to which pids mean the same. */
uint64_t pid_namespace(void);
/* The same for another process; 0 if it cannot be read. */
uint64_t process_pid_namespace(pid_t pid);
/* The user as the host sees it: a rootless hook believes itself to be root. */
uid_t host_uid(void);

/* Closes every fd from `first` up. */
void close_fds_from(int first);
