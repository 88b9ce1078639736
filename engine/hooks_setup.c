#include "engine/hooks_setup.h"

#include "base/file.h"
#include "engine/engines.h"
#include "engine/hooks_dir.h"
#include "engine/toml.h"

#include <glob.h>
#include <unistd.h>

/* The last drop-in that sets hooks_dir decides. */
#define DROP_IN "50-oci-perf.conf"
#define LATE_DROP_IN "zz-oci-perf.conf"

static bool is_same_directory(const char *listed, const char *directory)
{
    return starts_with(listed, directory) && !listed[strlen(directory) + strspn(listed + strlen(directory), "/")];
}

/* Whether the engine would use a file `name` in `directory`, rather than one in a later directory. */
static bool takes_precedence(struct setup *setup, strings dirs, const char *directory, const char *name)
{
    for (size_t i = dirs.count; i > 0; i--) {
        const char *listed = dirs.items[i - 1];
        const char *path = arena_printf(setup->arena, "%s%s/%s", setup->root, listed, name);
        bool may_get_packages_file = same(name, HOOK_FILE) && is_same_directory(listed, SYSTEM_HOOKS);

        if (is_same_directory(listed, directory))
            return true;
        if (may_get_packages_file || access(path, F_OK) == 0)
            return false;
    }
    return false;
}

/* Whether `directory` has a hook that the engine ignores. It may be malformed, or switched off on purpose. */
static bool has_inactive_hooks(struct setup *setup, strings dirs, const char *directory)
{
    strings names = sys_list(setup->arena, setup->root, "%s", directory);

    each (name, names)
        if (ends_with(*name, ".json") && !same(*name, HOOK_FILE) && !takes_precedence(setup, dirs, directory, *name))
            return true;
    return false;
}

struct hooks_choice hooks_choose(struct setup *setup, struct hooks_paths paths, strings dirs)
{
    struct hooks_choice choice = {paths.usual_hooks, .changes_dirs = true};

    if (takes_precedence(setup, dirs, paths.own_hooks, HOOK_FILE))
        return (struct hooks_choice){paths.own_hooks, .dirs = dirs};
    if (takes_precedence(setup, dirs, paths.usual_hooks, HOOK_FILE))
        return (struct hooks_choice){paths.usual_hooks, .dirs = dirs};
    if (has_inactive_hooks(setup, dirs, paths.usual_hooks))
        choice.directory = paths.own_hooks;
    each (dir, dirs)
        if (!is_same_directory(*dir, choice.directory))
            *PUSH(setup->arena, &choice.dirs) = *dir;
    *PUSH(setup->arena, &choice.dirs) = choice.directory;
    return choice;
}

int hooks_write_file(struct setup *setup, struct hooks_choice choice, struct error *error)
{
    struct hook_call call = setup->call;

    /* podman shares the file with CRI-O, so the call is guarded wherever CRI-O is installed. */
    call.is_guarded |= engine_is_installed(&crio_engine, setup->config);
    return setup_file(setup, arena_printf(setup->arena, "%s/" HOOK_FILE, choice.directory),
                      hooks_dir_file(setup->arena, &call, setup->always), error);
}

int hooks_write_drop_in(struct setup *setup, struct hooks_paths paths, struct hooks_choice choice, struct error *error)
{
    struct arena *arena = setup->arena;
    strings others = sys_list(arena, setup->root, "%s", paths.drop_ins);
    bool is_followed = others.count && strcmp(others.items[others.count - 1], DROP_IN) > 0;
    struct text file = {.arena = arena};

    text_printf(&file, "# Written by \"oci-perf setup\".\n[%s]\nhooks_dir = %s\n", paths.section,
                toml_array(arena, choice.dirs));
    return setup_file(setup, arena_printf(arena, "%s/%s", paths.drop_ins, is_followed ? LATE_DROP_IN : DROP_IN), file,
                      error);
}

static bool lists_directory(strings dirs, const char *directory)
{
    each (dir, dirs)
        if (is_same_directory(*dir, directory) || is_same_directory(directory, *dir))
            return true;
    return false;
}

void hooks_check_drop_in(struct checklist *list, const char *engine, strings files, const char *section, strings dirs)
{
    const char *remedy = arena_printf(list->arena, "run \"oci-perf setup %s --undo\", and set it up again", engine);
    const char *drop_in = NULL;
    strings without_it = {0};

    each (file, files) {
        const struct json *document;

        if (ends_with(*file, "/" DROP_IN) || ends_with(*file, "/" LATE_DROP_IN))
            drop_in = *file;
        else if (toml_load(list->arena, *file, &document, &(struct error){0}) == 0)
            hooks_dir_apply(list->arena, document, section, &without_it);
    }
    each (dir, without_it)
        if (drop_in && !lists_directory(dirs, *dir))
            checklist_add(list, engine, VERDICT_WARNING, remedy,
                          "%s sets hooks_dir, and so no hook in %s runs, which another file lists", drop_in, *dir);
}

/* A container keeps the hooks that it was created with, and its runtime calls poststop when it is deleted. */
static int leave_stub_for_containers(struct setup *setup, struct error *error)
{
    static const char *const patterns[] = {"/run/crun/*/config.json", "/run/runc/*/state.json",
                                           "/run/containers/storage/*-containers/*/userdata/config.json"};
    CLEANUP(globfree) glob_t found = {0};

    for (size_t i = 0; !setup->config->rootless && i < LENGTH(patterns); i++)
        glob(patterns[i], i ? GLOB_APPEND : 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (setup_leave_stub_for(setup, setup_read_json(setup, found.gl_pathv[i]), error) < 0)
            return -1;
    return 0;
}

int hooks_undo(struct setup *setup, struct hooks_paths paths, struct error *error)
{
    const char *files[] = {arena_printf(setup->arena, "%s/" HOOK_FILE, paths.usual_hooks),
                           arena_printf(setup->arena, "%s/" HOOK_FILE, paths.own_hooks),
                           arena_printf(setup->arena, "%s/" DROP_IN, paths.drop_ins),
                           arena_printf(setup->arena, "%s/" LATE_DROP_IN, paths.drop_ins)};

    for (size_t i = 0; i < LENGTH(files); i++)
        if (setup_file(setup, files[i], (struct text){0}, error) < 0)
            return -1;
    return leave_stub_for_containers(setup, error);
}
