#include "engine/hooks_dir.h"

#include "base/file.h"

#include <unistd.h>

struct text hooks_dir_file(struct arena *arena, const struct hook_call *call, bool always)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "version", "1.0.0");
    put_object(&writer, "hook");
    hook_call_put(&writer, call, NULL);
    end_object(&writer);
    put_object(&writer, "when");
    if (always) {
        put_bool(&writer, "always", true);
    } else {
        put_object(&writer, "annotations");
        put_string(&writer, "^oci-perf/", ".*");
        end_object(&writer);
    }
    end_object(&writer);
    put_strings(&writer, "stages", split(arena, "prestart poststop", " "));
    end_object(&writer);
    return file;
}

/* Reads just enough TOML for `hooks_dir = [ "a", "b" ]`, on one line or many. */
static void read_hook_dirs(struct arena *arena, const char *path, strings *dirs)
{
    struct text contents = {.arena = arena};
    bool inside = false;

    file_read(AT_FDCWD, path, &contents, &(struct error){0});
    strings lines = split(arena, contents.bytes, "\n");
    each (line, lines) {
        if (starts_with(*line, "hooks_dir")) {
            inside = true;
            *dirs = (strings){0};
        }
        if (!inside)
            continue;

        strings words = split(arena, arena_strndup(arena, *line, strcspn(*line, "#")), "\"'");
        each (word, words) {
            if (**word == '/')
                *PUSH(arena, dirs) = *word;
            if (ends_with(*word, "]"))
                inside = false;
        }
    }
}

strings hooks_dir_configured(struct arena *arena, strings toml_files)
{
    strings dirs = {0};

    each (path, toml_files) {
        strings drop_ins = sys_list(arena, NULL, "%s.d", *path);

        read_hook_dirs(arena, *path, &dirs);
        each (drop_in, drop_ins)
            read_hook_dirs(arena, arena_printf(arena, "%s.d/%s", *path, *drop_in), &dirs);
    }
    if (!dirs.count)
        *PUSH(arena, &dirs) = SYSTEM_HOOKS;
    return dirs;
}

struct text hooks_dir_drop_in(struct arena *arena, const char *section, strings dirs, const char *added)
{
    struct text file = {.arena = arena};

    if (!strings_contain(dirs, added))
        *PUSH(arena, &dirs) = added;
    text_printf(&file, "# Written by \"oci-perf setup\".\n[%s]\nhooks_dir = [\"%s\"]\n", section,
                join(arena, dirs, "\", \""));
    return file;
}

struct hook_file {
    const char *path;
    const struct json *root;
};

/* Replaces `ours` if the directory has a file that names the hook. */
static void check_files(struct checklist *list, const char *engine, const char *dir, struct hook_file *ours)
{
    strings files = sys_list(list->arena, NULL, "%s", dir);

    each (name, files) {
        struct hook_file file = {.path = arena_printf(list->arena, "%s/%s", dir, *name)};
        struct error error;

        if (!ends_with(*name, ".json"))
            continue;
        if (json_load(list->arena, AT_FDCWD, file.path, &file.root, &error) < 0 || !file.root)
            checklist_add(list, engine, VERDICT_PROBLEM, "repair or remove it",
                          "%s is malformed, which stops every container from starting", file.path);
        else if (hook_is_ours(json_get(file.root, "hook")))
            *ours = file;
    }
}

bool hooks_dir_check(struct checklist *list, const char *engine, strings dirs)
{
    const char *remedy = arena_printf(list->arena, "run \"oci-perf setup %s\"", engine);
    struct hook_file ours = {0};

    each (dir, dirs)
        check_files(list, engine, *dir, &ours);

    const char *hook = json_get_string(json_get(ours.root, "hook"), "path");
    if (!hook)
        checklist_add(list, engine, VERDICT_WARNING, remedy, "no file names the hook in %s",
                      join(list->arena, dirs, " or "));
    else if (access(hook, X_OK) < 0)
        checklist_add(list, engine, VERDICT_PROBLEM, remedy,
                      "%s names %s, which cannot be run and is skipped in silence", ours.path, hook);
    else if (json_get_bool(json_get(ours.root, "when"), "always"))
        checklist_add(list, engine, VERDICT_OK, NULL, "%s counts every container", ours.path);
    else
        checklist_add(list, engine, VERDICT_OK, NULL,
                      "%s counts containers with an annotation such as oci-perf/profile=default", ours.path);
    return hook;
}
