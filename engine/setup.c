#include "engine/setup.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The packages and "make uninstall" put it in the hook's place. After a reboot no engine remembers an old call. */
#define STAND_IN "/run/oci-perf-hook.stand-in"

const char *setup_state_path(const struct setup *setup, const char *name)
{
    struct arena *arena = setup->arena;
    const char *state = setup->config->rootless ? xdg_directory(arena, "XDG_STATE_HOME", ".local/state") : "/var/lib";

    return arena_printf(arena, "%s%s/oci-perf/setup/%s", setup->root, state, name);
}

/* What a path held before the first set-up is kept elsewhere, since engines read every file beside it. */
static const char *backup_path(const struct setup *setup, const char *path)
{
    return setup_state_path(setup, join(setup->arena, split(setup->arena, path, "/"), "_"));
}

/* doctor takes a file that is newer than a daemon for one that the daemon has not read. */
static bool holds_already(const char *path, const struct text *contents)
{
    SCOPED_ARENA(scratch);
    struct text now = {.arena = &scratch};

    return file_read(AT_FDCWD, path, &now, &(struct error){0}) == 0 && same(now.bytes, text_string(contents));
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
    if (back_up(setup, target, backup, error) < 0)
        return -1;
    if (!holds_already(target, &contents) && file_install(target, &contents, error) < 0)
        return -1;
    text_printf(setup->out, "Wrote %s\n", target);
    return 0;
}

void setup_advise(struct setup *setup, const char *advice)
{
    strings lines = split(setup->arena, advice, "\n");

    if (setup->action != SETUP_PRINT) {
        text_printf(setup->out, "%s\n", advice);
        return;
    }
    each (line, lines)
        dprintf(STDERR_FILENO, "%s\n", printable(setup->arena, *line)); /* with no prefix, to be pasted */
}

const struct json *setup_read_json(struct setup *setup, const char *path)
{
    const char *target = arena_printf(setup->arena, "%s%s", setup->root, path);
    const struct json *document;

    return json_load(setup->arena, AT_FDCWD, target, &document, &(struct error){0}) < 0 ? NULL : document;
}

int setup_disarm(struct setup *setup, const char *path, struct text contents, struct error *error)
{
    const char *target = arena_printf(setup->arena, "%s%s", setup->root, path);

    if (holds_already(target, &contents))
        return 0;
    if (file_install(target, &contents, error) < 0)
        return -1;
    text_printf(setup->out, "Took the hook out of %s\n", target);
    return 0;
}

int setup_cover_calls_in(struct setup *setup, const struct json *document, struct error *error)
{
    struct text script = {.arena = setup->arena};

    if (*setup->root || setup->action == SETUP_PRINT || !has_unguarded_call(document))
        return 0;
    text_add(&script, "#!/bin/sh\n"
                      "# oci-perf has been removed, but a container engine may still call this path, and would fail\n"
                      "# the container without it. Once no base_runtime_spec names it, delete it after a reboot.\n"
                      "cat >/dev/null\n"
                      "exit 0\n");
    return file_install(STAND_IN, &script, error);
}
