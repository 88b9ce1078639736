#include "base/child.h"

#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_start_on(struct arena *arena, strings command, const int fds[3], struct error *error)
{
    char **words = memcpy(NEW(arena, char *, command.count + 1), command.items, command.count * sizeof(char *));
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, fds[stream], stream);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int code = posix_spawnp(&pid, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    return code ? fail_errno(error, "cannot run %s", words[0]) : pid;
}

/* A memfd, not a pipe, so that neither process can block on the other. */
static int open_stream(const struct text *text)
{
    return text ? memfd_create("stream", MFD_CLOEXEC) : open("/dev/null", O_RDWR | O_CLOEXEC);
}

static int read_stream(int fd, struct text *text, struct error *error)
{
    SCOPED_ARENA(scratch);

    return text ? file_read(AT_FDCWD, arena_printf(&scratch, "/proc/self/fd/%d", fd), text, error) : 0;
}

int child_run(strings command, struct child_streams streams, uint64_t deadline_ns, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD input = open_stream(streams.input);
    SCOPED_FD output = open_stream(streams.output);
    SCOPED_FD errors = open_stream(streams.errors);
    int status = 0;

    if (input < 0 || output < 0 || errors < 0 ||
        (streams.input && pwrite(input, streams.input->bytes, streams.input->length, 0) < 0))
        return fail_errno(error, "cannot run %s", command.items[0]);

    pid_t pid = child_start_on(&scratch, command, (const int[]){input, output, errors}, error);
    if (pid < 0)
        return -1;

    SCOPED_FD pidfd = process_open(pid);
    bool is_late = pidfd >= 0 && !process_wait(pidfd, deadline_ns);
    if (is_late)
        kill(pid, SIGKILL);
    waitpid(pid, &status, 0);
    if (is_late)
        return fail(error, "%s took too long, and was killed", command.items[0]);
    if (read_stream(output, streams.output, error) < 0 || read_stream(errors, streams.errors, error) < 0)
        return -1;
    return child_exit_status(status);
}

int child_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

const char *child_output(struct arena *arena, const char *const *command)
{
    struct text output = {.arena = arena};
    strings words = {0};

    do
        *PUSH(arena, &words) = *command++;
    while (*command);
    if (child_run(words, (struct child_streams){.output = &output}, UINT64_MAX, &(struct error){0}) != 0)
        return NULL;
    return trim(output.bytes);
}

/* wordexp would expand "$HOME" and "*" on the host, and refuse "|" and ";". */
int command_split(struct arena *arena, const char *line, strings *words, indexes *with_operators, struct error *error)
{
    struct text word = {.arena = arena};
    bool is_in_word = false;
    char quote = 0;

    *words = (strings){0};
    for (const char *at = line; *at || is_in_word; at += *at != '\0') {
        bool escapes = *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", at[1])));

        if (!*at && quote)
            return fail(error, "a quote (%c) is not closed", quote);
        if (escapes && at[1] == '\n') {
            at++;
        } else if (!quote && strchr(" \t\r\n", *at)) {
            if (is_in_word)
                *PUSH(arena, words) = text_string(&word);
            word = (struct text){.arena = arena};
            is_in_word = false;
        } else if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
            is_in_word = true;
        } else {
            if (with_operators && !quote && strchr(SHELL_OPERATORS, *at))
                *PUSH(arena, with_operators) = words->count;
            at += escapes;
            text_append(&word, at, 1);
            is_in_word = true;
        }
    }
    return 0;
}

const char *program_path(struct arena *arena, const char *name)
{
    strings directories = split(arena, getenv("PATH") ?: "/usr/local/bin:/usr/bin", ":");

    each (directory, directories) {
        const char *path = arena_printf(arena, "%s/%s", *directory, name);

        if (*path == '/' && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

int signals_open(const int *numbers)
{
    sigset_t set;

    sigemptyset(&set);
    for (; *numbers; numbers++)
        sigaddset(&set, *numbers);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}
