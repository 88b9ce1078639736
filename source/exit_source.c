/* How the first process ended, for a keeper: from its pidfd, or on older kernels from the file that conmon writes. */
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "oci/conmon.h"
#include "source/source.h"

#include <poll.h>
#include <unistd.h>

struct exit_watch {
    pid_t pid;
    int pidfd;
    const char *id;
    bool asks_kernel;
};

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    if (!target->pid || !target->backend->type->needs_keeper)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "no keeper waits for the container's end");

    const struct exit_watch watch = {target->pid, target->pidfd, target->container->id, false};
    source->state = arena_copy(source->arena, &watch, 1, sizeof watch);
    return ATTACH_OK;
}

static void find_teller(struct source *source)
{
    SCOPED_ARENA(scratch);
    struct exit_watch *watch = source->state;
    struct conmon conmon;

    watch->asks_kernel = kernel_tells_exits();
    if (watch->asks_kernel || strchr(watch->id, '/'))
        return;
    if (conmon_find(&scratch, watch->pid, watch->id, &conmon) && conmon.exit_dir)
        source->directory = dir_open(AT_FDCWD, conmon.exit_dir);
    /* While the process lives, a file can only be that of an earlier start. */
    if (faccessat(source->directory, watch->id, F_OK, 0) == 0 && !process_wait(watch->pidfd, 0))
        fd_close(&source->directory);
}

/* conmon gives a signal as a shell does, so it cannot be told from a code above 128. */
static struct exit_state read_exit_file(int directory, const char *id)
{
    SCOPED_FD file = openat(directory, id, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    char text[8] = "";
    uint64_t code;

    if (file < 0 || read(file, text, sizeof text - 1) <= 0 || !parse_u64(trim(text), &code))
        return (struct exit_state){0};
    return (struct exit_state){EXIT_BY_CODE, (unsigned)code};
}

static void await_exit(struct source *source, uint64_t deadline, int interrupter)
{
    const struct exit_watch *watch = source->state;
    /* The pidfd is watched for no event but its hanging up. */
    struct pollfd waits[] = {{interrupter, POLLIN, 0}, {watch->asks_kernel ? watch->pidfd : -1, 0, 0}};

    if (!watch->asks_kernel && source->directory < 0)
        return;
    for (bool is_last_look = false;;) {
        source->exit = watch->asks_kernel ? process_exit(watch->pidfd) : read_exit_file(source->directory, watch->id);
        if (source->exit.how != EXIT_NOT_KNOWN || is_last_look)
            return;
        is_last_look = poll(waits, LENGTH(waits), 1) > 0 || monotonic_ns() >= deadline;
    }
}

static void detach(struct source *source)
{
    fd_close(&source->directory);
}

const struct source_type exit_source = {
    .name = "exit",
    .attach = attach,
    .watch = find_teller,
    .await_exit = await_exit,
    .detach = detach,
};
