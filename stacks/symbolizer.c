#include "stacks/symbolizer.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/unix_socket.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Samples are lost while the recorder waits for a rule. Names are asked for only after the container has ended. */
#define RULE_TIMEOUT (3 * SECOND)
#define NAMES_TIMEOUT (10 * SECOND)
#define START_TIMEOUT (10 * SECOND)
/* After so many, no more files are read, which bounds the time that damaged files can take. */
enum { MOST_FAILURES = 8 };

void symbolizer_stop(struct symbolizer *symbolizer)
{
    if (!symbolizer->pid)
        return;
    kill(symbolizer->pid, SIGKILL);
    waitpid(symbolizer->pid, NULL, 0);
    fd_close(&symbolizer->socket);
    symbolizer->pid = 0;
}

int symbolizer_start(struct symbolizer *symbolizer, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int ends[2];
    char ready;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot start %s", symbolizer->path);

    /* It gets no terminal to write to. */
    pid_t pid = child_start_on(&scratch, STRINGS(symbolizer->path), (const int[]){ends[1], nothing, nothing}, error);
    fd_close(&ends[1]);
    if (pid < 0) {
        fd_close(&ends[0]);
        return -1;
    }
    symbolizer->pid = pid;
    symbolizer->socket = ends[0];
    symbolizer->generation++;
    if (unix_receive(symbolizer->socket, &ready, 1, NULL, monotonic_ns() + START_TIMEOUT) == 0)
        return 0;
    symbolizer_stop(symbolizer);
    return fail(error, "%s did not start; it needs libdw, and a kernel that allows seccomp filters", symbolizer->path);
}

static bool is_running(struct symbolizer *symbolizer)
{
    siginfo_t end = {0};

    /* No file is to blame if it was killed between two requests. */
    if (symbolizer->pid && waitid(P_PID, (id_t)symbolizer->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid) {
        symbolizer_stop(symbolizer);
        symbolizer->failures++;
    }
    if (!symbolizer->pid && symbolizer->failures < MOST_FAILURES &&
        symbolizer_start(symbolizer, &(struct error){0}) < 0)
        symbolizer->failures = MOST_FAILURES;
    return symbolizer->pid;
}

/*
 * `answer` ends with a NUL that its length does not count. Without an answer, stops the
 * symbolizer and returns false.
 */
static bool ask(struct symbolizer *symbolizer, struct symbol_request request, const uint64_t *offsets, int fd,
                struct text *answer)
{
    uint64_t deadline_ns = monotonic_ns() + (request.operation <= SYMBOLS_RULE ? RULE_TIMEOUT : NAMES_TIMEOUT);
    uint32_t length;

    if (unix_send(symbolizer->socket, &request, sizeof request, fd, deadline_ns) == 0 &&
        unix_send(symbolizer->socket, offsets, request.count * sizeof *offsets, -1, deadline_ns) == 0 &&
        unix_receive(symbolizer->socket, &length, sizeof length, NULL, deadline_ns) == 0 && length <= LARGEST_ANSWER) {
        answer->bytes = arena_alloc(answer->arena, length + 1, 1);
        answer->length = length;
        if (unix_receive(symbolizer->socket, answer->bytes, length, NULL, deadline_ns) == 0)
            return true;
    }
    symbolizer_stop(symbolizer);
    symbolizer->failures++;
    return false;
}

/* A distribution's debug packages put their files there. */
static int open_debug_file(struct arena *arena, int root, const char *build_id)
{
    if (strlen(build_id) < 4 || build_id[strspn(build_id, "0123456789abcdef")])
        return -1;
    return open_below(root, arena_printf(arena, "usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2),
                      S_IFREG);
}

/* Whether the running symbolizer has the ELF file, once it has been sent if need be. */
static bool has_file(struct symbolizer *symbolizer, struct code_file *file)
{
    SCOPED_ARENA(scratch);
    struct text build_id = {.arena = &scratch};

    if (file->fd < 0 || file->is_unreadable || !is_running(symbolizer))
        return false;
    if (file->symbolizer_generation == symbolizer->generation)
        return true;
    file->symbolizer_generation = symbolizer->generation;
    file->is_unreadable =
        !ask(symbolizer, (struct symbol_request){SYMBOLS_OPEN, file->number, 0}, NULL, file->fd, &build_id);
    if (!file->is_unreadable && file->debug_fd < 0)
        file->debug_fd = open_debug_file(&scratch, symbolizer->files->root, build_id.bytes);
    return !file->is_unreadable;
}

const struct unwind_rule *symbolizer_rule(struct symbolizer *symbolizer, struct location *location)
{
    SCOPED_ARENA(scratch);
    struct code_file *file = location->file;
    struct text answer = {.arena = &scratch};

    if (location->has_rule || !has_file(symbolizer, file))
        return &location->rule;
    location->has_rule = true;
    file->is_unreadable =
        !ask(symbolizer, (struct symbol_request){SYMBOLS_RULE, file->number, 1}, &location->offset, -1, &answer);
    if (!file->is_unreadable && answer.length == sizeof location->rule)
        memcpy(&location->rule, answer.bytes, sizeof location->rule);
    return &location->rule;
}

static bool ask_for_names(struct symbolizer *symbolizer, struct code_file *file, struct text *answer)
{
    struct symbol_request request = {SYMBOLS_NAME_JIT_CODE, file->number,
                                     (uint32_t)MIN(file->locations.count, MOST_OFFSETS)};
    uint64_t *offsets = NEW(answer->arena, uint64_t, request.count);

    for (size_t i = 0; i < request.count; i++)
        offsets[i] = file->locations.items[i]->offset;
    if (file->is_jit)
        return file->fd >= 0 && is_running(symbolizer) && ask(symbolizer, request, offsets, file->fd, answer);
    if (code_file_has_changed(file))
        return false;
    /* Debug data may be too large for the symbolizer's limits, where the symbol table is not. */
    for (request.operation = SYMBOLS_NAME; request.operation <= SYMBOLS_NAME_WITHOUT_DWARF; request.operation++)
        if (has_file(symbolizer, file) && ask(symbolizer, request, offsets, file->debug_fd, answer))
            return true;
    return false;
}

/* Returns the next string of the answer, and removes it; "" once there are no more. */
static const char *take_string(struct text *answer)
{
    const char *string = answer->length ? answer->bytes : "";
    size_t size = MIN(strlen(string) + 1, answer->length);

    if (size) {
        answer->bytes += size;
        answer->length -= size;
    }
    return string;
}

static void take_frames(struct stack_store *store, struct text *answer, struct location *location)
{
    const struct code_file *file = location->file;
    struct frame frames[MOST_FRAMES];
    size_t count = 0;

    for (const char *name; *(name = take_string(answer));) {
        const char *source = take_string(answer);

        if (name[1] && count < MOST_FRAMES)
            frames[count++] = (struct frame){file->is_own && *name != MARK_LIBRARY ? FRAME_OWN : FRAME_LIBRARY,
                                             stack_store_name(store, name + 1), file->object,
                                             *source ? stack_store_name(store, source) : NULL};
    }
    if (!count)
        frames[count++] = (struct frame){file->is_own ? FRAME_OWN : FRAME_LIBRARY, .object = file->object};
    location->frames = (frame_list){arena_copy(store->arena, frames, count, sizeof *frames), count};
}

static int compare_offsets(const void *a, const void *b)
{
    return ORDER((*(struct location *const *)a)->offset, (*(struct location *const *)b)->offset);
}

void symbolizer_name_all(struct symbolizer *symbolizer)
{
    each (item, symbolizer->files->all) {
        SCOPED_ARENA(scratch);
        struct code_file *file = *item;
        struct text answer = {.arena = &scratch};

        SORT(file->locations, compare_offsets);
        if (file->locations.count && !ask_for_names(symbolizer, file, &answer))
            answer.length = 0;
        each (location, file->locations)
            take_frames(symbolizer->store, &answer, *location);
    }
}
