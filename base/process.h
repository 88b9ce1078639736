/* Inspects, signals and waits for processes, through /proc and pidfds, without being misled by a reused pid. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/ioctl.h>
#include <sys/types.h>

typedef LIST(pid_t) pid_list;

struct process {
    pid_t pid;
    uint64_t start_ticks; /* clock ticks since boot; together with the pid, unique until the next boot */
    char command[16];     /* the process's name when it was inspected */
};

enum process_state {
    PROCESS_ALIVE,
    PROCESS_ENDED,   /* gone, or a zombie */
    PROCESS_UNKNOWN, /* /proc hides the process */
};

/* Fills in `process` and returns PROCESS_ALIVE; or returns another state, and sets the error. */
enum process_state process_inspect(pid_t pid, struct process *process, struct error *error);
/* Whether the process is gone or a zombie, or its pid has been reused. False if /proc hides the pid. */
bool process_has_ended(const struct process *process);
/* Whether `pid` is known to be neither `ancestor` nor one of its descendants. False if /proc cannot tell. */
bool process_is_outside_tree(pid_t pid, pid_t ancestor);
/* The parent's pid; 0 if there is no parent, or /proc does not show the process. */
pid_t process_parent(pid_t pid);
/* The process's command line; an empty list if it cannot be read. */
strings process_arguments(struct arena *arena, pid_t pid);
/* When the process started, on CLOCK_BOOTTIME, rounded down to a clock tick. */
uint64_t process_start_ns(const struct process *process);

/* Opens /proc/PID/stat, for use inside a sandbox. Returns an fd that the caller closes, or -1 with errno set. */
int process_open_status(pid_t pid);
enum process_stage { PROCESS_RUNNING, PROCESS_EXITING, PROCESS_REAPED };
/* How far a process is from its end, given an fd from process_open_status. A zombie is PROCESS_EXITING. */
enum process_stage process_stage(int status_file);

/* Returns a pidfd that the caller closes. This function and the next two return -1 with errno set on failure. */
int process_open(pid_t pid);
int process_signal(int pidfd, int signal);
/* Sends `signal` with `value` attached, as sigqueue(3) does. */
int process_signal_with(int pidfd, int signal, int value);
/* Waits for the process to end, until `deadline` (ns on CLOCK_MONOTONIC; 0 does not wait). Returns whether it ended. */
bool process_wait(int pidfd, uint64_t deadline);
/* The wait(2) status of a reaped process, whose pidfd has hung up; else -1. Needs KERNEL_PIDFD_EXIT_STATUS. */
int process_exit_status(int pidfd);
/* The wait(2) status of a zombie; else -1. Needs KERNEL_ZOMBIE_STATUS, and ptrace access to the process. */
int process_zombie_status(const struct process *process);
/* The ioctl request that process_exit_status makes, for a seccomp filter to allow. */
#define PROCESS_INFO_IOCTL _IOWR(0xFF, 11, char[64])

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"
/* The kernel's random id for this boot; "" if it cannot be read. */
const char *boot_id(struct arena *arena);
/* The inode number of the caller's pid namespace; 0 if it cannot be read. */
uint64_t pid_namespace(void);
/* The inode number of the pid namespace of `pid`; 0 if it cannot be read. */
uint64_t process_pid_namespace(pid_t pid);
/* The effective uid as the host sees it. It differs from geteuid() in a rootless hook, which runs as a mapped root. */
uid_t host_uid(void);

/* Closes every fd from `first` up. */
void close_fds_from(int first);
