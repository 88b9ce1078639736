#include "engine/conf_edit.h"

#include "base/file.h"
#include "engine/toml.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADDED " # added by \"oci-perf setup\""
#define REPLACED "# replaced by \"oci-perf setup\": "
#define ADDED_HEADER "[engine]" ADDED "\n"

/* Splits `text` into lines, each of which keeps its line break. */
static strings lines_of(struct arena *arena, const char *text)
{
    strings lines = {0};

    for (const char *end; *text; text = end) {
        end = strchrnul(text, '\n');
        end += *end == '\n';
        *PUSH(arena, &lines) = arena_strndup(arena, text, (size_t)(end - text));
    }
    return lines;
}

static struct text without_change(struct arena *arena, const char *contents)
{
    strings lines = lines_of(arena, contents), kept = {0};
    struct text result = {.arena = arena};

    each (line, lines) {
        if (starts_with(*line, REPLACED))
            *PUSH(arena, &kept) = *line + strlen(REPLACED);
        else if (!strstr(*line, ADDED) || **line == '[')
            *PUSH(arena, &kept) = *line;
    }
    /* The added header must stay if the owner has put other keys below it. */
    if (kept.count && same(kept.items[kept.count - 1], ADDED_HEADER))
        kept.count--;
    text_add(&result, join(arena, kept, ""));
    return result;
}

static struct text with_setting(struct arena *arena, const char *contents, const struct json *engine,
                                const char *setting)
{
    struct toml_lines old = toml_lines(json_get(engine, "hooks_dir"));
    strings lines = lines_of(arena, contents);
    size_t after = old.last ?: toml_lines(engine).first ?: lines.count;
    struct text result = {.arena = arena};

    for (size_t i = 0; i < after; i++)
        text_printf(&result, "%s%s", old.first && i + 1 >= old.first ? REPLACED : "", lines.items[i]);
    if (result.length && !ends_with(result.bytes, "\n"))
        text_add(&result, "\n");
    text_printf(&result, "%s%s" ADDED "\n", toml_lines(engine).first ? "" : ADDED_HEADER, setting);
    for (size_t i = after; i < lines.count; i++)
        text_add(&result, lines.items[i]);
    return result;
}

/* Whether the edited file still parses, has hooks_dir, and has lost no key of its "engine" table. */
static bool is_valid_edit(struct arena *arena, const struct text *edited, const struct json *engine_before)
{
    const struct json *root;

    toml_parse(arena, edited, &root, &(struct error){0});
    json_each (member, engine_before)
        if (!json_get(json_get(root, "engine"), member->key))
            return false;
    return json_get(json_get(root, "engine"), "hooks_dir");
}

/* Replaces the file behind any symbolic link. Keeps its owner and mode, because it may hold secrets. */
static int replace(const char *path, const struct text *contents, struct error *error)
{
    char real[PATH_MAX];
    struct stat status;

    if (!realpath(path, real) || stat(real, &status) < 0)
        return fail_errno(error, "%s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);

    const char *name = strrchr(real, '/') + 1;
    SCOPED_ARENA(scratch);
    SCOPED_FD dir = dir_open(AT_FDCWD, dirname(arena_strdup(&scratch, real)));
    if (file_replace(dir, name, contents, (struct file_options){status.st_mode & 0777, true}, error) < 0)
        return fail_within(error, "%s", path);
    if ((geteuid() == 0 && chown(real, status.st_uid, status.st_gid) < 0) || chmod(real, status.st_mode & 0777) < 0)
        return fail_errno(error, "%s", path);
    return 0;
}

int conf_set_hook_dirs(const char *path, strings dirs, struct error *error)
{
    static const char *const keys[] = {"hooks_dir", "engine.hooks_dir"};
    SCOPED_ARENA(arena);
    struct text contents = {.arena = &arena};
    const struct json *root;

    if (file_read(AT_FDCWD, path, &contents, error) < 0)
        return -1;
    contents = without_change(&arena, text_string(&contents));
    if (toml_parse(&arena, &contents, &root, error) < 0)
        return fail_within(error, "%s", path);
    for (size_t i = 0; i < LENGTH(keys); i++) {
        const char *setting = arena_printf(&arena, "%s = %s", keys[i], toml_array(&arena, dirs));
        struct text edited = with_setting(&arena, text_string(&contents), json_get(root, "engine"), setting);

        if (is_valid_edit(&arena, &edited, json_get(root, "engine")))
            return replace(path, &edited, error);
    }
    return fail(error, "%s has its \"engine\" table inline", path);
}

int conf_undo_edit(const char *path, struct error *error)
{
    SCOPED_ARENA(arena);
    struct text contents = {.arena = &arena};

    if (file_read(AT_FDCWD, path, &contents, error) < 0)
        return error->code == ENOENT ? 0 : -1;

    struct text before = without_change(&arena, text_string(&contents));
    return before.length == contents.length ? 0 : replace(path, &before, error);
}
