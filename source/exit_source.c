/* The source of the first process's exit status: from its pidfd, or on older kernels from conmon's exit file. */
#include "base/clock.h"
#include "base/file.h"
#include "base/kernel.h"
#include "base/process.h"
#include "oci/conmon.h"
#include "source/source.h"

#include <poll.h>
#include <unistd.h>

#define LONGEST_PAUSE_MS 50

struct exit_watch {
    pid_t pid;
    int pidfd;
    const char *id;
    bool asks_kernel;
    int conmon;            /* its pidfd, or -1 */
    int directory;         /* of conmon's file, or -1 */
    const char *file_name; /* in it */
};

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    if (!target->wants_exit || target->pidfd < 0 || !source->is_resident)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "no keeper waits for the container's end");

    const struct exit_watch watch = {target->pid, target->pidfd, target->container->id, .conmon = -1, .directory = -1};
    source->state = arena_copy(source->arena, &watch, 1, sizeof watch);
    return ATTACH_OK;
}

/* While the process lives, a file that is there already can only be that of an earlier start. */
static void choose_file(struct exit_watch *watch, const char *directory, const char *name)
{
    if (watch->directory >= 0 || !directory)
        return;
    watch->directory = dir_open(AT_FDCWD, directory);
    watch->file_name = name;
    if (faccessat(watch->directory, name, F_OK, 0) == 0 && !process_wait(watch->pidfd, 0))
        fd_close(&watch->directory);
}

static void find_status_source(struct source *source)
{
    SCOPED_ARENA(scratch);
    struct exit_watch *watch = source->state;
    struct conmon conmon;

    watch->asks_kernel = kernel_has(KERNEL_PIDFD_EXIT_STATUS);
    if (strchr(watch->id, '/') || !conmon_find(&scratch, watch->pid, watch->id, &conmon))
        return;
    watch->conmon = process_open(conmon.pid);
    if (watch->asks_kernel)
        return;
    choose_file(watch, conmon.persist_dir, "exit");
    choose_file(watch, conmon.exit_dir, watch->id);
    source_add_directory(source, &watch->directory);
}

/* conmon writes a signal as 128 plus its number, which cannot be told from an exit code. */
static struct exit_state read_exit_file(const struct exit_watch *watch)
{
    SCOPED_FD file = openat(watch->directory, watch->file_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    char text[8] = "";
    uint64_t code;

    if (file < 0 || read(file, text, sizeof text - 1) <= 0 || !parse_u64(trim(text), &code))
        return (struct exit_state){0};
    return (struct exit_state){EXIT_BY_CODE, .number = (unsigned)code};
}

static bool await_exit(struct source *source, uint64_t deadline, int interrupter, struct exit_state *exit)
{
    const struct exit_watch *watch = source->state;
    /* The container's pidfd is watched for no event but its hanging up. */
    struct pollfd waits[] = {
        {interrupter, POLLIN, 0}, {watch->asks_kernel ? watch->pidfd : -1, 0, 0}, {watch->conmon, POLLIN, 0}};
    /* The engine soon deletes the file that is named by the id, so that file is polled often. */
    int longest_pause_ms = watch->file_name == watch->id ? 1 : LONGEST_PAUSE_MS, pause_ms = 1, ready = 0;

    if (!watch->asks_kernel && watch->directory < 0)
        return false;
    for (bool is_last_try = false;; pause_ms = MIN(pause_ms + pause_ms / 4 + 1, longest_pause_ms)) {
        *exit = watch->asks_kernel ? exit_state_of(process_exit_status(watch->pidfd)) : read_exit_file(watch);
        if (exit->how != EXIT_NOT_KNOWN)
            return false;
        if (is_last_try)
            return watch->conmon >= 0 && !ready;
        ready = poll(waits, LENGTH(waits), MIN(pause_ms, milliseconds_until(deadline)));
        is_last_try = ready > 0 || monotonic_ns() >= deadline;
    }
}

static void detach(struct source *source)
{
    struct exit_watch *watch = source->state;

    fd_close(&watch->directory);
    fd_close(&watch->conmon);
}

const struct source_type exit_source = {
    .name = "exit",
    .attach = attach,
    .watch = find_status_source,
    .await_exit = await_exit,
    .detach = detach,
};
