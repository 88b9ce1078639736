#include "base/temporary_directory.h"

#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* The remover leaves the session and blocks signals, to survive a signal to its parent's process group. */
static _Noreturn void remove_when_closed(const char *path, int pipe_fd)
{
    sigset_t all;
    char byte;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setsid();
    dup2(pipe_fd, STDIN_FILENO);
    close_fds_from(STDOUT_FILENO);
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        continue;
    _exit(dir_remove(AT_FDCWD, path) < 0);
}

int temporary_directory_open(struct arena *arena, const char *prefix, struct temporary_directory *directory,
                             struct error *error)
{
    char *path = arena_printf(arena, "%sXXXXXX", prefix);
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot make a pipe");

    SCOPED_FD reading = ends[0];
    SCOPED_FD writing = ends[1];
    if (!mkdtemp(path))
        return fail_errno(error, "%s", path);

    pid_t remover = fork();
    if (remover == 0)
        remove_when_closed(path, reading);
    if (remover < 0) {
        error_set_errno(error, "cannot start a process");
        rmdir(path);
        return -1;
    }
    *directory = (struct temporary_directory){path, remover, fd_take(&writing)};
    return 0;
}

void temporary_directory_close(struct temporary_directory *directory)
{
    if (!directory->path)
        return;
    fd_close(&directory->pipe_fd);
    waitpid(directory->remover, NULL, 0);
    directory->path = NULL;
}
