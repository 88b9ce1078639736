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

static bool has_file(struct setup *setup, const char *directory, const char *name)
{
    return access(arena_printf(setup->arena, "%s%s/%s", setup->root, directory, name), F_OK) == 0;
}

/* Whether a file of that name in the directory is the one that the engine takes. */
static bool prevails(struct setup *setup, strings dirs, const char *directory, const char *name)
{
    for (size_t i = dirs.count; i > 0; i--) {
        const char *listed = dirs.items[i - 1];
        bool may_get_packages_file = same(name, HOOK_FILE) && is_same_directory(listed, SYSTEM_HOOKS);

        if (is_same_directory(listed, directory))
            return true;
        if (may_get_packages_file || has_file(setup, listed, name))
            return false;
    }
    return false;
}

/* Such a file may be malformed, or be one that its owner has switched off on purpose. */
static bool has_dormant_hooks(struct setup *setup, strings dirs, const char *directory)
{
    strings names = sys_list(setup->arena, setup->root, "%s", directory);

    each (name, names)
        if (ends_with(*name, ".json") && !same(*name, HOOK_FILE) && !prevails(setup, dirs, directory, *name))
            return true;
    return false;
}

struct hooks_choice hooks_choose(struct setup *setup, struct hooks_places places, strings dirs)
{
    struct hooks_choice choice = {places.usual_hooks, .changes_dirs = true};

    if (prevails(setup, dirs, places.own_hooks, HOOK_FILE))
        return (struct hooks_choice){places.own_hooks, .dirs = dirs};
    if (prevails(setup, dirs, places.usual_hooks, HOOK_FILE))
        return (struct hooks_choice){places.usual_hooks, .dirs = dirs};
    if (has_dormant_hooks(setup, dirs, places.usual_hooks))
        choice.directory = places.own_hooks;
    each (dir, dirs)
        if (!is_same_directory(*dir, choice.directory))
            *PUSH(setup->arena, &choice.dirs) = *dir;
    *PUSH(setup->arena, &choice.dirs) = choice.directory;
    return choice;
}

int hooks_write_file(struct setup *setup, struct hooks_choice choice, struct error *error)
{
    struct hook_call call = setup->call;

    /* podman shares the file, and so keeps the guard wherever CRI-O is installed. */
    call.is_guarded |= engine_is_installed(&crio_engine, setup->config);
    return setup_file(setup, arena_printf(setup->arena, "%s/" HOOK_FILE, choice.directory),
                      hooks_dir_file(setup->arena, &call, setup->always), error);
}

int hooks_write_drop_in(struct setup *setup, struct hooks_places places, struct hooks_choice choice,
                        struct error *error)
{
    struct arena *arena = setup->arena;
    strings others = sys_list(arena, setup->root, "%s", places.drop_ins);
    bool is_followed = others.count && strcmp(others.items[others.count - 1], DROP_IN) > 0;
    struct text file = {.arena = arena};

    text_printf(&file, "# Written by \"oci-perf setup\".\n[%s]\nhooks_dir = %s\n", places.section,
                toml_array(arena, choice.dirs));
    return setup_file(setup, arena_printf(arena, "%s/%s", places.drop_ins, is_followed ? LATE_DROP_IN : DROP_IN), file,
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
static int cover_calls_of_containers(struct setup *setup, struct error *error)
{
    static const char *const patterns[] = {"/run/crun/*/config.json", "/run/runc/*/state.json",
                                           "/run/containers/storage/*-containers/*/userdata/config.json"};
    CLEANUP(globfree) glob_t found = {0};

    for (size_t i = 0; !setup->config->rootless && i < LENGTH(patterns); i++)
        glob(patterns[i], i ? GLOB_APPEND : 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (setup_cover_calls_in(setup, setup_read_json(setup, found.gl_pathv[i]), error) < 0)
            return -1;
    return 0;
}

int hooks_undo(struct setup *setup, struct hooks_places places, struct error *error)
{
    const char *const files[][2] = {{places.usual_hooks, HOOK_FILE},
                                    {places.own_hooks, HOOK_FILE},
                                    {places.drop_ins, DROP_IN},
                                    {places.drop_ins, LATE_DROP_IN}};

    for (size_t i = 0; i < LENGTH(files); i++)
        if (setup_file(setup, arena_printf(setup->arena, "%s/%s", files[i][0], files[i][1]), (struct text){0}, error) <
            0)
            return -1;
    return cover_calls_of_containers(setup, error);
}
