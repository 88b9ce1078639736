#include "engine/daemon.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <sys/stat.h>

#define ANSWER_TIMEOUT MINUTE
/* A process's start time is known only to one clock tick. No daemon reads its files within that tick. */
#define START_TICK (10 * MILLISECOND)

static bool is_named(pid_t pid, const char *program)
{
    SCOPED_ARENA(scratch);

    return same(sys_read(&scratch, NULL, "/proc/%d/comm", pid), program);
}

/* Any user can give a process the daemon's name, and its flags choose the files that root then reads. */
static bool is_host_daemon(struct arena *arena, pid_t pid)
{
    const char *status = sys_read(arena, NULL, "/proc/%d/status", pid) ?: "";

    if (!strstr(status, "\nUid:\t0\t0\t") || process_pid_namespace(pid) != pid_namespace())
        return false;
    /* The daemon's sockets must be those that a client in this mount namespace finds. */
    return is_same_file("/run", arena_printf(arena, "/proc/%d/root/run", pid)) &&
           !is_named(process_parent(pid), "dockerd");
}

struct daemon daemon_find(struct arena *arena, const char *program)
{
    SCOPED_ARENA(scratch);
    strings entries = sys_list(&scratch, NULL, "/proc");
    uint64_t booted_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    struct process oldest = {0}, process;

    /* A younger process of that name is a command such as "containerd config dump". */
    each (entry, entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);

        if (!pid || !is_named(pid, program) || !is_host_daemon(&scratch, pid))
            continue;
        if (process_inspect(pid, &process, &(struct error){0}) != PROCESS_ALIVE)
            continue;
        if (!oldest.pid || process.start_ticks < oldest.start_ticks)
            oldest = process;
    }
    if (!oldest.pid)
        return (struct daemon){0};
    return (struct daemon){oldest.pid, process_arguments(arena, oldest.pid), booted_ns + process_start_ns(&oldest)};
}

strings daemon_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter)
{
    strings words = daemon->arguments, values = {0};

    for (size_t i = 1; i < words.count; i++) {
        const char *word = words.items[i], *equals = strchr(word, '=');
        const char *flag = arena_strndup(arena, word, strcspn(word, "=")) + strspn(word, "-");

        if (*word != '-' || !(same(flag, name) || same(flag, letter)))
            continue;
        if (equals)
            *PUSH(arena, &values) = equals + 1;
        else if (++i < words.count)
            *PUSH(arena, &values) = words.items[i];
    }
    return values;
}

const char *daemon_last_flag(struct arena *arena, const struct daemon *daemon, const char *name, const char *letter,
                             const char *usual)
{
    strings values = daemon_flag(arena, daemon, name, letter);

    return values.count ? values.items[values.count - 1] : usual;
}

/* Uses ctime, because mv and "cp -p" keep mtime. */
const char *daemon_missed_change(const struct daemon *daemon, strings paths)
{
    struct stat status;

    each (path, paths)
        if (daemon->pid && stat(*path, &status) == 0 && timespec_ns(status.st_ctim) > daemon->started_ns + START_TICK)
            return *path;
    return NULL;
}

/* Skips the hint to try --help with which Docker ends an error. */
static const char *last_error_line(struct arena *arena, const struct text *errors)
{
    strings lines = split(arena, text_string(errors), "\n");

    for (size_t i = lines.count; i > 0; i--)
        if (!strstr(lines.items[i - 1], "--help"))
            return printable(arena, lines.items[i - 1]);
    return "it gave no reason";
}

const char *engine_ask(struct arena *arena, strings command, struct error *error)
{
    struct text output = {.arena = arena}, errors = {.arena = arena};
    int status =
        child_run(command, (struct child_streams){NULL, &output, &errors}, monotonic_ns() + ANSWER_TIMEOUT, error);

    if (status > 0)
        error_set(error, "%.600s", last_error_line(arena, &errors));
    return status ? NULL : trim(arena_strdup(arena, text_string(&output)));
}

strings command_with(struct arena *arena, strings words, ...)
{
    strings command = {0};
    va_list others;

    each (word, words)
        *PUSH(arena, &command) = *word;
    va_start(others, words);
    for (const char *word; (word = va_arg(others, const char *));)
        *PUSH(arena, &command) = word;
    va_end(others);
    return command;
}
