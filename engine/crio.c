/* CRI-O, which calls the hooks of hooks.d directories: identifying its containers, set-up, and `doctor`'s checks. */
#include "base/file.h"
#include "engine/daemon.h"
#include "engine/engine.h"
#include "engine/hooks_dir.h"
#include "engine/hooks_setup.h"
#include "engine/toml.h"

#include <sys/stat.h>

#define CONFIG_FILE "/etc/crio/crio.conf"
#define DROP_INS CONFIG_FILE ".d"
#define SECTION "crio.runtime"

const struct identity_keys crio_keys = {
    .name = "io.kubernetes.container.name",
    .image = "io.kubernetes.cri-o.ImageName",
    .namespace = "io.kubernetes.pod.namespace",
    .pod = "io.kubernetes.pod.name",
    .uid = "io.kubernetes.pod.uid",
    .type = "io.kubernetes.cri-o.ContainerType",
};

static bool is_creator(const struct oci_state *state)
{
    return same(oci_annotation(state, ANNOTATION_MANAGER), "cri-o");
}

static void add_details(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    container_take_crio_digests(arena, &identity->container, oci_annotation(state, CRIO_ANNOTATION_IMAGE_REFERENCE),
                                oci_annotation(state, CRIO_ANNOTATION_IMAGE_DIGESTS));
}

const struct engine_identity crio_identity = {
    &crio_keys, {CRIO_ANNOTATION_IMAGE_REFERENCE, CRIO_ANNOTATION_IMAGE_DIGESTS}, is_creator, add_details};

/* Where CRI-O takes its hook directories from. */
struct crio {
    struct daemon daemon;
    const char *file, *drop_ins;
    strings files;       /* in the order in which CRI-O reads them */
    strings forced_dirs; /* from --hooks-dir, which overrides the files */
    strings dirs;
};

/* CRI-O reads every drop-in, whatever its name, and descends into subdirectories. */
static void list_drop_ins(struct arena *arena, const char *directory, strings *files)
{
    strings names = sys_list(arena, NULL, "%s", directory);
    struct stat status;

    each (name, names) {
        const char *path = arena_printf(arena, "%s/%s", directory, *name);

        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            list_drop_ins(arena, path, files);
        else
            *PUSH(arena, files) = path;
    }
}

/* "crio config" prints a default value only as a comment. */
static bool ask_for_dirs(struct arena *arena, struct crio *crio)
{
    strings command = command_with(arena, (strings){0}, "crio", "--config-dir", crio->drop_ins, NULL);
    struct text printed = {.arena = arena};
    const struct json *root;
    struct error ignored;

    if (!same(crio->file, CONFIG_FILE))
        command = command_with(arena, command, "--config", crio->file, NULL);
    text_add(&printed, engine_ask(arena, command_with(arena, command, "config", NULL), &ignored) ?: "");
    if (toml_parse(arena, &printed, &root, &ignored) < 0 || !json_get(json_get(root, "crio"), "runtime"))
        return false;
    crio->dirs = command_with(arena, (strings){0}, SYSTEM_HOOKS, NULL);
    hooks_dir_apply(arena, root, SECTION, &crio->dirs);
    return true;
}

/* The files are read here only for an image, or for a CRI-O that is not installed yet or does not answer. */
static int crio_load(struct arena *arena, const char *root, struct crio *crio, struct error *error)
{
    *crio = (struct crio){.daemon = *root ? (struct daemon){0} : daemon_find(arena, "crio")};
    crio->file = daemon_last_flag(arena, &crio->daemon, "config", "c", CONFIG_FILE);
    crio->drop_ins = daemon_last_flag(arena, &crio->daemon, "config-dir", "d", DROP_INS);
    if (*crio->file)
        *PUSH(arena, &crio->files) = arena_printf(arena, "%s%s", root, crio->file);
    if (*crio->drop_ins)
        list_drop_ins(arena, arena_printf(arena, "%s%s", root, crio->drop_ins), &crio->files);

    strings flags = daemon_flag(arena, &crio->daemon, "hooks-dir", NULL);
    crio->dirs = crio->forced_dirs = split(arena, join(arena, flags, ","), ",");
    if (crio->forced_dirs.count || (!*root && ask_for_dirs(arena, crio)))
        return 0;
    return hooks_dir_configured(arena, crio->files, SECTION, &crio->dirs, error);
}

static int set_up(struct setup *setup, struct error *error)
{
    struct hooks_paths paths = {LOCAL_HOOKS, OWN_HOOKS, DROP_INS, SECTION};
    struct crio crio;
    int loaded = crio_load(setup->arena, setup->root, &crio, error);

    paths.drop_ins = *crio.drop_ins ? crio.drop_ins : DROP_INS;
    if (setup->action == SETUP_UNDO)
        return hooks_undo(setup, paths, error);
    if (loaded < 0)
        return -1;

    struct hooks_choice choice = hooks_choose(setup, paths, crio.dirs);
    if (choice.changes_dirs && (crio.forced_dirs.count || !*crio.drop_ins))
        return fail(error,
                    "CRI-O runs with flags that outrank a drop-in; give it a last --hooks-dir=%s, restart it, "
                    "and run this again",
                    choice.directory);
    /* CRI-O calls poststop when a pod is deleted, perhaps after the hook's removal; crun then fails the deletion. */
    setup->call.is_guarded = true;
    if (hooks_write_file(setup, choice, error) < 0)
        return -1;
    if (!choice.changes_dirs)
        return 0;
    if (hooks_write_drop_in(setup, paths, choice, error) < 0)
        return -1;
    setup_advise(setup, "CRI-O reads its drop-ins when it starts: systemctl restart crio");
    return 0;
}

/* CRI-O watches its hook directories for changes, but reads the list of them only when it starts. */
static const char *find_missed_change(struct arena *arena, const struct crio *crio)
{
    strings deciding = {0}, unused = {0};
    const struct json *root;

    each (file, crio->files)
        if (toml_load(arena, *file, &root, &(struct error){0}) == 0 && hooks_dir_apply(arena, root, SECTION, &unused))
            *PUSH(arena, &deciding) = *file;
    /* A deleted drop-in may have set hooks_dir; the directory's ctime shows a deletion. */
    *PUSH(arena, &deciding) = crio->drop_ins;
    return crio->forced_dirs.count ? NULL : daemon_missed_change(&crio->daemon, deciding);
}

static enum reach check(struct checklist *list, const struct config *config, struct integration *integration)
{
    struct error error;
    struct crio crio;

    (void)config;
    if (crio_load(list->arena, "", &crio, &error) < 0) {
        checklist_add(list, "crio", VERDICT_PROBLEM, "repair the file", "CRI-O cannot start: %s", error.message);
        return REACH_NONE;
    }

    if (!crio.forced_dirs.count)
        hooks_check_drop_in(list, "crio", crio.files, SECTION, crio.dirs);

    enum reach reach = hooks_dir_check(list, "crio", crio.dirs, integration);
    const char *changed = find_missed_change(list->arena, &crio);
    if (reach != REACH_ALL || !changed)
        return reach;
    checklist_add(list, "crio", VERDICT_WARNING, "systemctl restart crio",
                  "it has not been restarted since %s changed, and so still uses its old hook directories", changed);
    return REACH_SOME;
}

const struct engine crio_engine = {"crio", "crio", .set_up = set_up, .check = check};
