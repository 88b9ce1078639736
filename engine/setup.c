#include "engine/setup.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <unistd.h>

/* What a path held before the first set-up is kept elsewhere, since engines read every file beside it. */
static const char *backup_path(const struct setup *setup, const char *path)
{
    struct arena *arena = setup->arena;
    const char *state = setup->config->rootless ? xdg_directory(arena, "XDG_STATE_HOME", ".local/state") : "/var/lib";

    return arena_printf(arena, "%s%s/oci-perf/setup/%s", setup->root, state, join(arena, split(arena, path, "/"), "_"));
}

/* An empty backup stands for a file that did not exist. */
static int back_up(struct setup *setup, const char *path, const char *backup, struct error *error)
{
    struct text before = {.arena = setup->arena};

    if (access(backup, F_OK) == 0)
        return 0;
    if (file_read(AT_FDCWD, path, &before, error) < 0 && error->code != ENOENT)
        return -1;
    return file_install(backup, &before, error);
}

static int restore(struct setup *setup, const char *path, const char *backup, struct error *error)
{
    struct text before = {.arena = setup->arena};

    if (file_read(AT_FDCWD, backup, &before, error) < 0)
        return error->code == ENOENT ? 0 : -1;
    if (before.length && file_install(path, &before, error) < 0)
        return -1;
    if (!before.length && unlink(path) < 0 && errno != ENOENT)
        return fail_errno(error, "%s", path);
    text_printf(setup->out, "%s %s\n", before.length ? "Restored" : "Removed", path);
    return unlink(backup) < 0 ? fail_errno(error, "%s", backup) : 0;
}

/* The name goes to standard error, so that the output can be saved as the file. */
static int print(const char *path, const struct text *contents, struct error *error)
{
    log_notice("%s:", path);
    if (write_all(STDOUT_FILENO, contents->bytes, contents->length) < 0)
        return fail_errno(error, "standard output");
    return 0;
}

int setup_file(struct setup *setup, const char *path, struct text contents, struct error *error)
{
    const char *backup = backup_path(setup, path);
    const char *target = arena_printf(setup->arena, "%s%s", setup->root, path);

    if (strings_contain(setup->done, path))
        return 0;
    *PUSH(setup->arena, &setup->done) = path;
    if (setup->action == SETUP_PRINT)
        return print(target, &contents, error);
    if (setup->action == SETUP_UNDO)
        return restore(setup, target, backup, error);
    if (back_up(setup, target, backup, error) < 0 || file_install(target, &contents, error) < 0)
        return -1;
    text_printf(setup->out, "Wrote %s\n", target);
    return 0;
}

void setup_advise(struct setup *setup, const char *advice)
{
    if (setup->action == SETUP_PRINT)
        log_notice("%s", join(setup->arena, split(setup->arena, advice, "\n"), " "));
    else
        text_printf(setup->out, "%s\n", advice);
}
