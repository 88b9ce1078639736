#include "stacks/jit_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "stacks/code_files.h"

#include <fnmatch.h>
#include <unistd.h>

/* The recorder learns of a process a little late, and some file systems keep coarse times. */
#define FILE_TIME_ALLOWANCE (2 * SECOND)

struct jit_files jit_files_open(pid_t pid, bool has_v8_log)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD root = open(arena_printf(&scratch, "/proc/%d/root", pid), O_PATH | O_CLOEXEC);
    const char *status = sys_read(&scratch, NULL, "/proc/%d/status", pid),
               *line = status ? strstr(status, "\nNSpid:") : NULL;

    if (!line)
        return (struct jit_files){-1, -1, 0};

    const strings pids = split(&scratch, arena_strndup(&scratch, line + 1, strcspn(line + 1, "\n")), "\t");
    return (struct jit_files){open_below(root, "tmp", S_IFDIR),
                              has_v8_log ? dir_open(AT_FDCWD, arena_printf(&scratch, "/proc/%d/cwd", pid)) : -1,
                              (pid_t)strtol(pids.items[pids.count - 1], NULL, 10)};
}

static bool is_written_since(int dir, const char *name, uint64_t time)
{
    struct stat status;

    return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           timespec_ns(status.st_mtim) + FILE_TIME_ALLOWANCE >= time;
}

static void remove_v8_logs(int dir, pid_t inner_pid, uint64_t started)
{
    SCOPED_ARENA(scratch);
    const char *pattern = arena_printf(&scratch, "isolate-0x*-%d-v8.log", inner_pid);
    strings names = {0};

    dir_list(&scratch, dir, ".", &names);
    each (name, names)
        if (fnmatch(pattern, *name, 0) == 0 && is_written_since(dir, *name, started))
            unlinkat(dir, *name, 0);
}

int jit_files_take_map(struct jit_files *files, uint64_t started, bool removes)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD tmp = fd_take(&files->tmp);
    SCOPED_FD working_directory = fd_take(&files->working_directory);
    const char *name = arena_printf(&scratch, "perf-%d.map", files->inner_pid);
    int map = tmp >= 0 && is_written_since(tmp, name, started) ? open_below(tmp, name, S_IFREG) : -1;

    if (removes && map >= 0)
        unlinkat(tmp, name, 0);
    if (removes && working_directory >= 0)
        remove_v8_logs(working_directory, files->inner_pid, started);
    return map;
}
