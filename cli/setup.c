/* setup: writes, prints or takes back what each engine needs. */
#include "cli/child.h"
#include "cli/engines.h"

#include <errno.h>
#include <unistd.h>

struct setup {
    struct cli *cli;
    struct hook_call call;
    bool always, undo;
    strings done; /* podman and CRI-O share a file */
};

static int restore(struct cli *cli, const char *path, const char *record)
{
    struct text before = {.arena = cli->arena};

    if (file_read(AT_FDCWD, record, &before, &cli->error) < 0)
        return cli->error.code == ENOENT ? 0 : -1;
    if (before.length ? file_install(path, &before, &cli->error) < 0
                      : unlink(path) < 0 && errno != ENOENT && fail_errno(&cli->error, "%s", path))
        return -1;
    text_printf(&cli->out, "%s %s\n", before.length ? "Restored" : "Removed", path);
    return unlink(record) < 0 ? fail_errno(&cli->error, "%s", record) : 0;
}

/* What a path held before the first setup is kept elsewhere, since engines read every file beside it. Empty: nothing.
 */
static int apply(struct setup *setup, const char *path, struct text contents)
{
    struct cli *cli = setup->cli;
    const char *root = option(cli, "root") ?: "";
    const char *state = cli->config.rootless ? xdg_directory(cli->arena, "XDG_STATE_HOME", ".local/state") : "/var/lib";
    const char *record = arena_printf(cli->arena, "%s%s/oci-perf/setup/%s", root, state,
                                      join(cli->arena, split(cli->arena, path, "/"), "_"));
    struct text before = {.arena = cli->arena};

    if (strings_contain(setup->done, path))
        return 0;
    *PUSH(cli->arena, &setup->done) = path;
    path = arena_printf(cli->arena, "%s%s", root, path);
    if (option(cli, "print")) {
        log_notice("%s:", path);
        text_add(&cli->out, contents.bytes);
        return cli_flush(cli);
    }
    if (setup->undo)
        return restore(cli, path, record);
    if (access(record, F_OK) < 0 &&
        ((file_read(AT_FDCWD, path, &before, &cli->error) < 0 && cli->error.code != ENOENT) ||
         file_install(record, &before, &cli->error) < 0))
        return -1;
    if (file_install(path, &contents, &cli->error) < 0)
        return -1;
    text_printf(&cli->out, "Wrote %s\n", path);
    return 0;
}

static int advise(struct setup *setup, const char *advice)
{
    if (option(setup->cli, "print"))
        log_notice("%s", join(setup->cli->arena, split(setup->cli->arena, advice, "\n"), " "));
    else
        text_printf(&setup->cli->out, "%s\n", advice);
    return 0;
}

/* Keeps the directories that the engine reads now. */
static struct text hooks_dir_drop_in(struct arena *arena, const char *section, strings dirs, const char *added)
{
    struct text file = {.arena = arena};

    if (!strings_contain(dirs, added))
        *PUSH(arena, &dirs) = added;
    text_printf(&file, "# Written by \"oci-perf setup\".\n[%s]\nhooks_dir = [\"%s\"]\n", section,
                join(arena, dirs, "\", \""));
    return file;
}

static int for_podman(struct setup *setup)
{
    struct arena *arena = setup->cli->arena;
    bool rootless = setup->cli->config.rootless;
    const char *containers =
        rootless ? arena_printf(arena, "%s/containers", xdg_directory(arena, "XDG_CONFIG_HOME", ".config"))
                 : "/etc/containers";
    const char *hooks = arena_printf(arena, "%s/oci/hooks.d", containers);
    strings dirs = podman_hook_dirs(arena, rootless);

    if (apply(setup, arena_printf(arena, "%s/" HOOK_FILE, hooks), hooks_d_file(arena, &setup->call, setup->always)) < 0)
        return -1;
    if (!rootless && !setup->undo && strings_contain(dirs, hooks))
        return 0;
    return apply(setup, arena_printf(arena, "%s/containers.conf.d/50-oci-perf.conf", containers),
                 hooks_dir_drop_in(arena, "engine", dirs, hooks));
}

static int for_crio(struct setup *setup)
{
    struct arena *arena = setup->cli->arena;
    strings dirs = configured_hook_dirs(arena, split(arena, "/etc/crio/crio.conf", " "));

    if (!dirs.count)
        *PUSH(arena, &dirs) = SYSTEM_HOOKS;
    return apply(setup, LOCAL_HOOKS "/" HOOK_FILE, hooks_d_file(arena, &setup->call, setup->always))
        ?: apply(setup, "/etc/crio/crio.conf.d/50-oci-perf.conf", hooks_dir_drop_in(arena, "crio.runtime", dirs, LOCAL_HOOKS))
        ?: setup->undo ? 0 : advise(setup, "CRI-O reads its drop-ins when it starts: systemctl restart crio");
}

/* Unlinks the first child that the test picks. */
static void drop(const struct json *parent, bool (*test)(const struct json *))
{
    for (struct json **link = parent ? &((struct json *)(uintptr_t)parent)->first : NULL; link && *link;
         link = &(*link)->next) {
        if (test(*link)) {
            *link = (*link)->next;
            return;
        }
    }
}

static bool is_rlimits(const struct json *member)
{
    return same(member->key, "rlimits");
}

static bool is_run_mount(const struct json *mount)
{
    return same(json_get_string(mount, "destination"), "/run");
}

static int load_base_spec(struct cli *cli, const struct json **spec)
{
    const char *path = option(cli, "base");
    const char *printed = path ? NULL : child_output(cli->arena, (const char *const[]){"ctr", "oci", "spec", NULL});

    if (!path && !printed)
        return fail(&cli->error, "cannot get containerd's default spec from \"ctr oci spec\"; give one with --base");
    if ((path ? json_load(cli->arena, AT_FDCWD, path, spec, &cli->error)
              : json_parse(cli->arena, printed, strlen(printed), spec, &cli->error)) < 0)
        return -1;
    /* ctr's default has these two, which Kubernetes' containers do not get otherwise: 1,024 fds would break many. */
    if (printed) {
        drop(json_get(*spec, "process"), is_rlimits);
        drop(json_get(*spec, "mounts"), is_run_mount);
    }
    return json_get(*spec, "ociVersion")
               ? 0
               : fail(&cli->error, "%s is not an OCI runtime spec", path ?: "what ctr printed");
}

/* containerd does not start without a base spec that its configuration names, so then only the hook is taken out. */
static int undo_containerd(struct setup *setup)
{
    struct cli *cli = setup->cli;
    const char *root = option(cli, "root") ?: "", *path = arena_printf(cli->arena, "%s" CONTAINERD_BASE_SPEC, root);
    struct text config = {.arena = cli->arena};
    const struct json *spec;

    if (file_read(AT_FDCWD, arena_printf(cli->arena, "%s/etc/containerd/config.toml", root), &config, &cli->error) <
            0 ||
        !strstr(config.bytes, CONTAINERD_BASE_SPEC) || json_load(cli->arena, AT_FDCWD, path, &spec, &cli->error) < 0)
        return apply(setup, CONTAINERD_BASE_SPEC, config);

    struct text without_hook = base_spec_file(cli->arena, spec, NULL);
    return file_install(path, &without_hook, &cli->error)
               ?: advise(setup, "Took the hook out of " CONTAINERD_BASE_SPEC
                                ". Restart containerd now: until then it calls the hook.");
}

static int for_containerd(struct setup *setup)
{
    struct cli *cli = setup->cli;
    struct hook_call call = setup->call;
    const struct json *spec = NULL;

    if (setup->undo)
        return undo_containerd(setup);
    if (load_base_spec(cli, &spec) < 0)
        return -1;
    if (!setup->always)
        *PUSH(cli->arena, &call.arguments) = "--opt-in";
    return apply(setup, CONTAINERD_BASE_SPEC, base_spec_file(cli->arena, spec, &call))
               ?: advise(setup,
                         "In /etc/containerd/config.toml, add to the runtime's section "
                         "(...containerd.runtimes.runc), then restart containerd:\n"
                         "  base_runtime_spec = \"" CONTAINERD_BASE_SPEC "\"\n  pod_annotations = [\"oci-perf/*\"]");
}

static int for_docker(struct setup *setup)
{
    struct cli *cli = setup->cli;

    if (apply(setup, "/etc/cdi/oci-perf.json",
              cdi_file(cli->arena, &setup->call, config_profiles(cli->arena, &cli->config))) < 0)
        return -1;
    if (setup->always)
        log_warning("--always does not apply to Docker, which calls a hook only for a container that asks for it");
    return setup->undo
               ? 0
               : advise(setup,
                        "A container opts in with: docker run --device " CDI_KIND
                        "=default\n(Docker 25 to 28.1 also need {\"features\": {\"cdi\": true}} in daemon.json.)");
}

static const struct engine {
    const char *name, *program;
    int (*set_up)(struct setup *setup);
} engines[] = {{"podman", "podman", for_podman},
               {"crio", "crio", for_crio},
               {"containerd", "containerd", for_containerd},
               {"docker", "dockerd", for_docker}};

static int run(struct cli *cli)
{
    struct setup setup = {cli, .always = option(cli, "always"), .undo = option(cli, "undo")};
    strings known = {0}, chosen = {0};

    cli->config.rootless |= option(cli, "rootless") != NULL;
    if (setup.undo && option(cli, "print"))
        return fail_usage(cli, "--undo and --print exclude each other");
    for (const struct engine *engine = engines; engine < engines + LENGTH(engines); engine++) {
        *PUSH(cli->arena, &known) = engine->name;
        if (!cli->operands.count && (engine == engines || !cli->config.rootless) &&
            (setup.undo || program_path(cli->arena, engine->program)))
            *PUSH(cli->arena, &chosen) = engine->name;
    }
    each (operand, cli->operands)
        if (!strings_contain(known, *PUSH(cli->arena, &chosen) = same(*operand, "cri-o") ? "crio" : *operand))
            return fail_usage(cli, "unknown engine \"%s\"; the engines are %s", *operand,
                              join(cli->arena, known, ", "));
    if (!chosen.count)
        return fail(&cli->error, "found no engine on PATH; name one of %s", join(cli->arena, known, ", "));
    if (hook_call_make(cli, &setup.call) < 0 && !setup.undo)
        return -1;
    for (const struct engine *engine = engines; engine < engines + LENGTH(engines); engine++)
        if (strings_contain(chosen, engine->name) && engine->set_up(&setup) < 0)
            return -1;
    return 0;
}

const struct command setup_command = {
    "setup",
    "[podman|crio|containerd|docker]...",
    "make engines call the hook",
    "Writes what each engine needs, for those that are installed unless some are named: a hooks.d file\nfor podman (a "
    "user's own when not run as root), that and a drop-in for CRI-O, a base spec for\ncontainerd, and a CDI spec for "
    "Docker. It restarts nothing.",
    "oci-perf setup podman --always\noci-perf setup containerd --print\noci-perf setup --undo",
    (const struct cli_option[]){
        {"always", 0, NULL, "count every container, not only those with an oci-perf/ annotation"},
        {"print", 0, NULL, "print the files instead of writing them"},
        {"undo", 0, NULL, "put back what was there before the first setup"},
        {"rootless", 0, NULL, "for this user's own podman, even as root"},
        {"base", 0, "FILE", "containerd: add the hook to this spec instead of the default one"},
        {"root", 0, "DIR", "write under DIR, as for an image"},
        {0}},
    .run = run};
