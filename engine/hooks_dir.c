#include "engine/hooks_dir.h"

#include "base/file.h"
#include "engine/toml.h"

#include <errno.h>
#include <unistd.h>

#define OPT_IN_PATTERN "^" ANNOTATION_PREFIX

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
        put_string(&writer, OPT_IN_PATTERN, ".*");
        end_object(&writer);
    }
    end_object(&writer);
    put_strings(&writer, "stages", split(arena, "prestart poststop", " "));
    end_object(&writer);
    return file;
}

bool hooks_dir_apply(struct arena *arena, const struct json *document, const char *section, strings *dirs)
{
    strings keys = split(arena, section, ".");
    bool appends = false;

    each (key, keys)
        document = json_get(document, *key);

    const struct json *setting = json_get(document, "hooks_dir");
    json_each (item, setting)
        appends |= json_get_bool(item, "append");
    if (setting && !appends)
        *dirs = (strings){0};
    json_each (item, setting)
        if (json_string(item))
            *PUSH(arena, dirs) = item->text;
    return setting;
}

int hooks_dir_configured(struct arena *arena, strings files, const char *section, strings *dirs, struct error *error)
{
    *dirs = (strings){0};
    *PUSH(arena, dirs) = SYSTEM_HOOKS;
    each (file, files) {
        const struct json *document;

        if (toml_load(arena, *file, &document, error) < 0)
            return -1;
        hooks_dir_apply(arena, document, section, dirs);
    }
    return 0;
}

/* json_parse accepts a byte-order mark and comments, but engines do not. */
static bool is_plain_json(const char *text)
{
    bool is_in_string = false;

    for (const char *at = text; *at; at++) {
        if (!is_in_string && (*at == '/' || (unsigned char)*at >= 0x80))
            return false;
        if (*at == '"')
            is_in_string = !is_in_string;
        else if (*at == '\\' && at[1])
            at++;
    }
    return true;
}

/* Why an engine would refuse the file, or NULL. A file without a version has the schema 0.1.0. */
static const char *find_defect(struct arena *arena, const char *path, const struct json **root)
{
    strings stages =
        split(arena, "precreate prestart createRuntime createContainer startContainer poststart poststop", " ");
    struct text contents = {.arena = arena};
    struct error error;

    *root = NULL;
    if (file_read(AT_FDCWD, path, &contents, &error) < 0)
        return error.code == ENOENT ? NULL : "it cannot be read";
    if (json_parse(arena, contents.bytes, contents.length, root, &error) < 0 || !json_is(*root, JSON_OBJECT))
        return "it is not a JSON object";
    if (!is_plain_json(contents.bytes))
        return "it has a comment or a byte-order mark";

    const char *version = json_get_string(*root, "version") ?: "0.1.0";
    const char *program = json_get_string(json_get(*root, "hook"), "path");
    if (same(version, "0.1.0"))
        return json_get_string(*root, "hook") ? NULL : "it has no \"version\"";
    if (!same(version, "1.0.0"))
        return "its version is not 1.0.0";
    if (!program)
        return "it has no hook.path";
    if (access(program, F_OK) < 0)
        return NULL;
    if (!json_is(json_get(*root, "stages"), JSON_ARRAY))
        return "it has no stages";
    json_each (stage, json_get(*root, "stages"))
        if (!strings_contain(stages, json_string(stage)))
            return "it names an unknown stage";
    return NULL;
}

struct hook_file {
    const char *name, *path;
    const struct json *root;
};

/* The hook files that an engine loads from its directories. */
struct loaded_hooks {
    LIST(struct hook_file) in_effect;
    struct hook_file skipped; /* a file of oci-perf's whose program is missing */
    const char *missing_program;
    bool has_defect;
};

static void load_file(struct checklist *list, const char *engine, const char *dir, const char *name,
                      struct loaded_hooks *loaded)
{
    struct hook_file file = {name, .path = arena_printf(list->arena, "%s/%s", dir, name)};
    const char *defect = find_defect(list->arena, file.path, &file.root);
    const struct json *hook = json_get(file.root, "hook");
    struct hook_call call;

    if (defect) {
        checklist_add(list, engine, VERDICT_PROBLEM, "repair or remove it",
                      "%s is malformed, which stops every container from starting: %s", file.path, defect);
        loaded->has_defect = true;
        return;
    }
    if (hook_call_read(list->arena, hook, &call) && access(call.path, F_OK) < 0) {
        loaded->skipped = file;
        loaded->missing_program = call.path;
        file.root = NULL; /* a guarded call still overrides an earlier file of that name */
    }
    if (access(json_get_string(hook, "path") ?: json_string(hook) ?: "", F_OK) < 0)
        return;
    each (earlier, loaded->in_effect) {
        if (same(earlier->name, file.name)) {
            *earlier = file;
            return;
        }
    }
    *PUSH(list->arena, &loaded->in_effect) = file;
}

static size_t count_members(const struct json *object)
{
    size_t count = 0;

    json_each (member, object)
        count++;
    return count;
}

/* An engine requires all the conditions under "when", so any extra condition leaves containers out. */
static enum reach check_conditions(struct checklist *list, const char *engine, struct hook_file file,
                                   const char *remedy, struct integration *integration)
{
    const struct json *when = json_get(file.root, "when"), *annotations = json_get(when, "annotations");
    strings stages = json_strings(list->arena, json_get(file.root, "stages"));
    bool is_usual = same(json_get_string(annotations, OPT_IN_PATTERN), ".*") && count_members(annotations) == 1;
    bool is_always = json_get_bool(when, "always");

    if (!strings_contain(stages, "prestart") && !strings_contain(stages, "createRuntime")) {
        checklist_add(list, engine, VERDICT_PROBLEM, remedy, "%s lacks the stage prestart, so nothing is counted",
                      file.path);
        return REACH_NONE;
    }
    if (count_members(when) != (size_t)is_usual + is_always || !count_members(when)) {
        checklist_add(list, engine, VERDICT_WARNING, arena_printf(list->arena, "if that is not intended, %s", remedy),
                      "%s has a \"when\" of its own, and no container that fails it is counted", file.path);
        return REACH_SOME;
    }
    integration->is_always = !is_usual && !hook_call_option(&integration->call, "--opt-in");
    integration->summary = arena_printf(
        list->arena, "%s counts %s", file.path,
        integration->is_always ? "every container" : "containers with an annotation such as oci-perf/profile=default");
    return REACH_ALL;
}

enum reach hooks_dir_check(struct checklist *list, const char *engine, strings dirs, struct integration *integration)
{
    const char *remedy = arena_printf(list->arena, "run \"oci-perf setup %s\"", engine);
    struct loaded_hooks loaded = {0};
    struct hook_file ours = {0};

    each (dir, dirs) {
        strings names = sys_list(list->arena, NULL, "%s", *dir);

        each (name, names)
            if (ends_with(*name, ".json"))
                load_file(list, engine, *dir, *name, &loaded);
    }
    if (loaded.has_defect)
        return REACH_NONE;
    each (file, loaded.in_effect)
        if (!json_get_bool(json_get(ours.root, "when"), "always") &&
            hook_call_read(list->arena, json_get(file->root, "hook"), &integration->call))
            ours = *file;
    if (ours.path)
        return check_conditions(list, engine, ours, remedy, integration);
    if (loaded.skipped.path)
        checklist_add(list, engine, VERDICT_PROBLEM, remedy, "%s names %s, which is missing and is skipped in silence",
                      loaded.skipped.path, loaded.missing_program);
    else
        checklist_add(list, engine, VERDICT_WARNING, remedy, "no file names the hook in %s",
                      dirs.count ? join(list->arena, dirs, " or ") : "its hooks_dir, which is empty");
    return REACH_NONE;
}
