#include "engine/podman_conf.h"

#include "base/child.h"
#include "base/file.h"
#include "engine/daemon.h"
#include "engine/hooks_dir.h"
#include "engine/toml.h"

#define DEFAULT_OPENING "(default ["

struct podman_conf podman_conf_here(struct arena *arena, bool rootless)
{
    struct podman_conf conf = {arena, rootless, .root = ""};
    const char *named = getenv("CONTAINERS_CONF") ?: "", *last = getenv("CONTAINERS_CONF_OVERRIDE") ?: "";
    const struct json *document;

    if (program_path(arena, "podman"))
        *PUSH(arena, &conf.podman) = "podman";
    toml_load(arena, last, &document, &(struct error){0});
    if (hooks_dir_apply(arena, document, PODMAN_SECTION, &(strings){0}))
        conf.named_file = last;
    else if (*named)
        conf.named_file = named;
    return conf;
}

const char *podman_conf_directory(const struct podman_conf *conf)
{
    if (!conf->rootless)
        return "/etc/containers";
    return arena_printf(conf->arena, "%s/containers", xdg_directory(conf->arena, "XDG_CONFIG_HOME", ".config"));
}

static void add_with_drop_ins(const struct podman_conf *conf, const char *directory, strings *files)
{
    const char *file = arena_printf(conf->arena, "%s%s/containers.conf", conf->root, directory);
    strings names = sys_list(conf->arena, NULL, "%s.d", file);

    *PUSH(conf->arena, files) = file;
    each (name, names)
        if (ends_with(*name, ".conf"))
            *PUSH(conf->arena, files) = arena_printf(conf->arena, "%s.d/%s", file, *name);
}

strings podman_conf_files(const struct podman_conf *conf)
{
    strings files = {0};

    if (conf->named_file) {
        *PUSH(conf->arena, &files) = conf->named_file;
        return files;
    }
    *PUSH(conf->arena, &files) = arena_printf(conf->arena, "%s/usr/share/containers/containers.conf", conf->root);
    add_with_drop_ins(conf, "/etc/containers", &files);
    if (conf->rootless)
        add_with_drop_ins(conf, podman_conf_directory(conf), &files);
    return files;
}

static int read_files(const struct podman_conf *conf, strings *dirs, struct error *error)
{
    return hooks_dir_configured(conf->arena, podman_conf_files(conf), PODMAN_SECTION, dirs, error);
}

static strings split_csv(struct arena *arena, const char *line)
{
    strings fields = {0};

    for (const char *at = line; *at; at += *at == ',') {
        struct text field = {.arena = arena};

        for (bool is_quoted = false; *at && (is_quoted || *at != ','); at++) {
            if (is_quoted && starts_with(at, "\"\""))
                text_append(&field, at++, 1);
            else if (*at == '"')
                is_quoted = !is_quoted;
            else
                text_append(&field, at, 1);
        }
        *PUSH(arena, &fields) = text_string(&field);
    }
    return fields;
}

/* "podman info" omits the hook directories, but --help shows them as the default of --hooks-dir. */
static int ask(const struct podman_conf *conf, strings *dirs, struct error *error)
{
    struct arena *arena = conf->arena;
    const char *help = engine_ask(arena, command_with(arena, conf->podman, "--help", NULL), error);
    const char *flag = help ? strstr(help, " --hooks-dir ") : NULL;

    if (!flag)
        return help ? fail(error, "it has no --hooks-dir, so it is remote or not podman") : -1;

    const char *line = trim(arena_strndup(arena, flag, strcspn(flag, "\n")));
    const char *list = strstr(line, DEFAULT_OPENING);
    *dirs = (strings){0};
    if (list && ends_with(list, "])")) {
        list += strlen(DEFAULT_OPENING);
        *dirs = split_csv(arena, arena_strndup(arena, list, strlen(list) - strlen("])")));
    }
    return 0;
}

int podman_conf_hook_dirs(const struct podman_conf *conf, strings *dirs, struct error *error)
{
    if ((conf->podman.count ? ask : read_files)(conf, dirs, error) < 0)
        return -1;
    /* Root's podman falls back on these two. */
    if (!dirs->count && !conf->rootless)
        *dirs = command_with(conf->arena, *dirs, SYSTEM_HOOKS, LOCAL_HOOKS, NULL);
    return 0;
}

strings podman_hook_dirs(struct arena *arena, strings podman, bool rootless)
{
    struct podman_conf conf = podman_conf_here(arena, rootless);
    struct error ignored;
    strings dirs = {0};

    conf.podman = podman;
    if (podman_conf_hook_dirs(&conf, &dirs, &ignored) < 0)
        read_files(&conf, &dirs, &ignored);
    return dirs;
}
