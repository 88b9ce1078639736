#include "base/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/kernel.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* Fields of /proc/PID/stat, numbered from the first field after the command's name. */
enum { FIELD_STATE = 0, FIELD_PARENT = 1, FIELD_FLAGS = 6, FIELD_THREADS = 17, FIELD_START = 19, FIELD_EXIT = 49 };

static const char *stat_field(const char *after_name, int field)
{
    for (int i = 0; after_name && i <= field; i++)
        after_name = strchr(after_name + 1, ' ');
    return after_name ? after_name + 1 : "";
}

/* The rest of /proc/PID/stat from the end of the command's name, which may itself contain spaces; or NULL. */
static const char *read_stat(struct arena *arena, pid_t pid)
{
    return strrchr(sys_read(arena, NULL, "/proc/%d/stat", pid) ?: "", ')');
}

enum process_state process_inspect(pid_t pid, struct process *process, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *stat = sys_read(&scratch, NULL, "/proc/%d/stat", pid);

    /* /proc may hide a live process, or belong to another pid namespace. */
    if (!stat && (kill(pid, 0) == 0 || errno != ESRCH)) {
        error_set(error, "cannot read /proc/%d/stat", pid);
        return PROCESS_UNKNOWN;
    }

    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    char state = *stat_field(after_name, FIELD_STATE);
    /* A process whose main thread has exited before its other threads shows as a zombie too. */
    bool has_other_threads = strtol(stat_field(after_name, FIELD_THREADS), NULL, 10) > 1;
    if (!state || (strchr("ZX", state) && !has_other_threads)) {
        error_set(error, "process %d has already ended", pid);
        return PROCESS_ENDED;
    }
    *process = (struct process){pid, .start_ticks = strtoull(stat_field(after_name, FIELD_START), NULL, 10)};
    sscanf(stat, "%*s (%15[^)]", process->command);
    return PROCESS_ALIVE;
}

int process_open_status(pid_t pid)
{
    SCOPED_ARENA(scratch);

    return open(arena_printf(&scratch, "/proc/%d/stat", pid), O_RDONLY | O_CLOEXEC);
}

enum process_stage process_stage(int status_file)
{
    enum { FLAG_EXITING = 4 };
    char stat[256] = "";

    if (pread(status_file, stat, sizeof stat - 1, 0) <= 0)
        return PROCESS_REAPED;
    return strtoul(stat_field(strrchr(stat, ')'), FIELD_FLAGS), NULL, 10) & FLAG_EXITING ? PROCESS_EXITING
                                                                                         : PROCESS_RUNNING;
}

bool process_has_ended(const struct process *process)
{
    struct process now;
    struct error error;
    enum process_state state = process_inspect(process->pid, &now, &error);

    if (state == PROCESS_ALIVE)
        return now.start_ticks != process->start_ticks;
    return state == PROCESS_ENDED;
}

pid_t process_parent(pid_t pid)
{
    SCOPED_ARENA(scratch);

    return (pid_t)strtol(stat_field(read_stat(&scratch, pid), FIELD_PARENT), NULL, 10);
}

strings process_arguments(struct arena *arena, pid_t pid)
{
    struct text line = {.arena = arena};
    strings arguments = {0};
    struct error error;

    file_read(AT_FDCWD, arena_printf(arena, "/proc/%d/cmdline", pid), &line, &error);
    for (size_t at = 0; at < line.length; at += strlen(line.bytes + at) + 1)
        *PUSH(arena, &arguments) = line.bytes + at;
    return arguments;
}

bool process_is_outside_tree(pid_t pid, pid_t ancestor)
{
    enum { MOST_GENERATIONS = 256 };
    SCOPED_ARENA(scratch);

    for (int generation = 0; pid > 0 && generation < MOST_GENERATIONS; generation++) {
        const char *after_name = pid == ancestor ? NULL : read_stat(&scratch, pid);

        if (!after_name)
            return false;
        pid = (pid_t)strtol(stat_field(after_name, FIELD_PARENT), NULL, 10);
    }
    return pid <= 0;
}

uint64_t process_start_ns(const struct process *process)
{
    return process->start_ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

int process_signal(int pidfd, int signal)
{
    return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

int process_signal_with(int pidfd, int signal, int value)
{
    siginfo_t info = {.si_signo = signal, .si_code = SI_QUEUE};

    info.si_int = value;
    return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, &info, 0);
}

bool process_wait(int pidfd, uint64_t deadline)
{
    struct pollfd ended = {.fd = pidfd, .events = POLLIN};

    return TEMP_FAILURE_RETRY(poll(&ended, 1, milliseconds_until(deadline))) > 0;
}

int process_exit_status(int pidfd)
{
    enum { INFO_EXIT = 1 << 3 };
    /* The first version of struct pidfd_info, which older headers lack. */
    struct {
        uint64_t mask, cgroup_id;
        uint32_t ids[11];
        int32_t wait_status;
    } info = {.mask = INFO_EXIT};

    if (ioctl(pidfd, PROCESS_INFO_IOCTL, &info) < 0 || !(info.mask & INFO_EXIT))
        return -1;
    return info.wait_status;
}

/* Before Linux 5.17 the field holds the main thread's status, which may differ from the process's. */
int process_zombie_status(const struct process *process)
{
    SCOPED_ARENA(scratch);
    /* A reader without ptrace access is shown a status of 0. Reading the namespace tests for that access. */
    bool may_read = kernel_has(KERNEL_ZOMBIE_STATUS) && process_pid_namespace(process->pid);
    const char *after_name = may_read ? read_stat(&scratch, process->pid) : NULL;

    if (*stat_field(after_name, FIELD_STATE) != 'Z' || strtol(stat_field(after_name, FIELD_THREADS), NULL, 10) != 1 ||
        strtoull(stat_field(after_name, FIELD_START), NULL, 10) != process->start_ticks)
        return -1;
    return (int)strtol(stat_field(after_name, FIELD_EXIT), NULL, 10);
}

const char *boot_id(struct arena *arena)
{
    return sys_read(arena, NULL, BOOT_ID_FILE) ?: "";
}

static uint64_t read_pid_namespace(const char *path)
{
    /* The link reads "pid:[INODE]"; following it would make the kernel build an inode. */
    char link[64] = "";

    return readlink(path, link, sizeof link - 1) > 5 ? strtoull(link + 5, NULL, 10) : 0;
}

uint64_t pid_namespace(void)
{
    return read_pid_namespace("/proc/self/ns/pid");
}

uint64_t process_pid_namespace(pid_t pid)
{
    SCOPED_ARENA(scratch);

    return read_pid_namespace(arena_printf(&scratch, "/proc/%d/ns/pid", pid));
}

uid_t host_uid(void)
{
    SCOPED_ARENA(scratch);
    uid_t uid = geteuid();
    char *at = uid ? NULL : sys_read(&scratch, NULL, "/proc/self/uid_map");

    if (!at)
        return uid;
    /* A rootless engine maps root to one user. A system container maps a whole range, and its root counts as root. */
    unsigned long inside = strtoul(at, &at, 10), outside = strtoul(at, &at, 10), length = strtoul(at, &at, 10);
    return inside == 0 && length == 1 ? (uid_t)outside : uid;
}

void close_fds_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;

    SCOPED_ARENA(scratch);
    strings open_fds = sys_list(&scratch, NULL, "/proc/self/fd");
    each (name, open_fds) {
        int fd = (int)strtol(*name, NULL, 10);

        if (fd >= first)
            close(fd);
    }
}
