/* `oci-perf setup podman`: writes the hook's file, and makes podman read its directory. */
#include "base/file.h"
#include "engine/conf_edit.h"
#include "engine/daemon.h"
#include "engine/hooks_setup.h"
#include "engine/podman_conf.h"
#include "engine/toml.h"

#include <limits.h>
#include <unistd.h>

/* Lists the files named by CONTAINERS_CONF that were edited. A package's removal does not have that variable. */
#define EDITED_FILES "edited"

static struct hooks_paths paths_of(const struct podman_conf *conf)
{
    struct arena *arena = conf->arena;
    const char *directory = podman_conf_directory(conf);
    const char *own = arena_printf(arena, "%s/oci-perf/hooks.d", xdg_directory(arena, "XDG_CONFIG_HOME", ".config"));

    return (struct hooks_paths){arena_printf(arena, "%s/oci/hooks.d", directory), conf->rootless ? own : OWN_HOOKS,
                                arena_printf(arena, "%s/containers.conf.d", directory), PODMAN_SECTION};
}

static strings edited_files(struct setup *setup)
{
    struct text list = {.arena = setup->arena};

    file_read(AT_FDCWD, setup_state_path(setup, EDITED_FILES), &list, &(struct error){0});
    return split(setup->arena, text_string(&list), "\n");
}

static int edit_named_file(struct setup *setup, const char *path, strings dirs, struct error *error)
{
    const char *setting = arena_printf(setup->arena, "hooks_dir = %s", toml_array(setup->arena, dirs));
    struct text list = {.arena = setup->arena};
    strings edited = edited_files(setup);
    char absolute[PATH_MAX];

    if (setup->action == SETUP_PRINT) {
        setup_advise(setup, arena_printf(setup->arena, "and under [engine] in %s: %s", path, setting));
        return 0;
    }
    if (conf_set_hook_dirs(path, dirs, error) < 0)
        return fail_within(error, "podman's environment names a file that needs %s under [engine]", setting);
    text_printf(setup->out, "Set hooks_dir in %s, which podman's environment names\n", path);
    if (realpath(path, absolute) && !strings_contain(edited, absolute))
        *PUSH(setup->arena, &edited) = absolute;
    text_printf(&list, "%s\n", join(setup->arena, edited, "\n"));
    return file_install(setup_state_path(setup, EDITED_FILES), &list, error);
}

static int undo(struct setup *setup, const struct podman_conf *conf, struct error *error)
{
    strings edited = edited_files(setup);

    if (hooks_undo(setup, paths_of(conf), error) < 0)
        return -1;
    each (path, edited) {
        if (conf_undo_edit(*path, error) < 0)
            return -1;
        text_printf(setup->out, "Restored hooks_dir in %s\n", *path);
    }
    unlink(setup_state_path(setup, EDITED_FILES));
    return 0;
}

static int choose(struct setup *setup, const struct podman_conf *conf, struct hooks_choice *choice, struct error *error)
{
    struct podman_conf by_files = *conf;
    strings dirs;

    by_files.podman = (strings){0};
    if (podman_conf_hook_dirs(conf, &dirs, error) < 0 && podman_conf_hook_dirs(&by_files, &dirs, error) < 0)
        return fail_within(error, "cannot tell where podman looks for hooks");
    *choice = hooks_choose(setup, paths_of(conf), dirs);
    return 0;
}

static int set_up_under(struct setup *setup, const struct podman_conf *conf, struct error *error)
{
    struct hooks_choice choice;

    if (choose(setup, conf, &choice, error) < 0 || hooks_write_file(setup, choice, error) < 0)
        return -1;
    if (!choice.changes_dirs)
        return 0;

    int result = conf->named_file ? edit_named_file(setup, conf->named_file, choice.dirs, error)
                                  : hooks_write_drop_in(setup, paths_of(conf), choice, error);
    if (result < 0 || setup->action == SETUP_PRINT)
        return result;
    if (choose(setup, conf, &choice, error) < 0)
        return -1;
    if (choice.changes_dirs)
        return fail(error,
                    "podman takes hooks_dir from a file that it reads later, which \"podman --log-level=debug "
                    "info\" names; put %s last in the list there",
                    choice.directory);
    return 0;
}

int podman_set_up(struct setup *setup, struct error *error)
{
    struct podman_conf here = podman_conf_here(setup->arena, setup->config->rootless), usual = here;
    /* When root sets up for a rootless user, podman would answer with root's directories. */
    bool can_ask = here.podman.count && !*setup->root && here.rootless == (geteuid() != 0);

    if (setup->action == SETUP_UNDO)
        return undo(setup, &here, error);
    usual.root = setup->root;
    usual.named_file = NULL;
    if (can_ask)
        usual.podman = split(setup->arena, "env -u CONTAINERS_CONF -u CONTAINERS_CONF_OVERRIDE podman", " ");
    else
        usual.podman = here.podman = (strings){0};
    /* Sets up for the default files too, because a service that runs podman lacks this shell's variables. */
    if (set_up_under(setup, &usual, error) < 0)
        return -1;
    return here.named_file && !*setup->root ? set_up_under(setup, &here, error) : 0;
}
