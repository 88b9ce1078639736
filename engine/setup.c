#include "engine/setup.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* The packages and "make uninstall" put this script in the hook's place. No old call survives a reboot. */
#define STAND_IN "/run/oci-perf-hook.stand-in"

const char *setup_state_path(const struct setup *setup, const char *name)
{
    struct arena *arena = setup->arena;
    const char *state = setup->config->rootless ? xdg_directory(arena, "XDG_STATE_HOME", ".local/state") : "/var/lib";

    return arena_printf(arena, "%s%s/oci-perf/setup/%s", setup->root, state, name);
}

/* Backups are kept in another directory, because engines read every file beside the original. */
static const char *backup_path(const struct setup *setup, const char *path)
{
    return setup_state_path(setup, join(setup->arena, split(setup->arena, path, "/"), "_"));
}

/* An unchanged file is not rewritten, or `doctor` would conclude from its ctime that a daemon has not read it. */
static bool has_contents(const char *path, const struct text *contents)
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

int setup_file(struct setup *setup, const char *path, struct text contents, struct error *error)
{
    const char *backup = backup_path(setup, path);
    const char *target = arena_printf(setup->arena, "%s%s", setup->root, path);

    if (strings_contain(setup->done, path))
        return 0;
    *PUSH(setup->arena, &setup->done) = path;
    if (setup->action == SETUP_PRINT) {
        log_notice("%s:", target); /* to standard error, so that standard output can be saved as the file */
        return write_all(STDOUT_FILENO, contents.bytes, contents.length) < 0 ? fail_errno(error, "standard output") : 0;
    }
    if (setup->action == SETUP_UNDO)
        return restore(setup, target, backup, error);
    if (back_up(setup, target, backup, error) < 0)
        return -1;
    if (!has_contents(target, &contents) && file_install(target, &contents, error) < 0)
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

int setup_remove_hook_from(struct setup *setup, const char *path, struct text contents, struct error *error)
{
    const char *target = arena_printf(setup->arena, "%s%s", setup->root, path);

    if (has_contents(target, &contents))
        return 0;
    if (file_install(target, &contents, error) < 0)
        return -1;
    text_printf(setup->out, "Took the hook out of %s\n", target);
    return 0;
}

int setup_leave_stub_for(struct setup *setup, const struct json *document, struct error *error)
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
