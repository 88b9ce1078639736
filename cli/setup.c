/* `oci-perf setup`: writes, prints or removes the files that make each engine call the hook. */
#include "engine/setup.h"
#include "cli/setup_shared.h"
#include "engine/engines.h"

#include <sys/stat.h>

static strings engine_names(struct arena *arena)
{
    strings names = {0};

    for (const struct engine *const *engine = engines; *engine; engine++)
        *PUSH(arena, &names) = (*engine)->name;
    return names;
}

/* --undo covers engines that are not installed too, because their files may have outlived them. */
static bool is_chosen_by_default(const struct engine *engine, const struct setup *setup)
{
    if (setup->action == SETUP_UNDO)
        return engine->serves_rootless || !setup->config->rootless;
    return engine_is_installed(engine, setup->config);
}

static int choose_engines(struct cli *cli, const struct setup *setup, strings *chosen)
{
    strings known = engine_names(cli->arena);

    each (operand, cli->operands) {
        const char *name = same(*operand, "cri-o") ? "crio" : *operand;

        if (!strings_contain(known, name))
            return fail_usage(cli, "unknown engine \"%s\"; the engines are %s", name, join(cli->arena, known, ", "));
        *PUSH(cli->arena, chosen) = name;
    }
    for (const struct engine *const *engine = engines; *engine && !cli->operands.count; engine++)
        if (is_chosen_by_default(*engine, setup))
            *PUSH(cli->arena, chosen) = (*engine)->name;
    if (!chosen->count)
        return fail(&cli->error, "found no engine on PATH; name one of %s", join(cli->arena, known, ", "));
    return 0;
}

/* Goes on to the other engines when one fails. */
static int set_up_each(struct cli *cli, struct setup *setup, strings chosen)
{
    int status = EXIT_SUCCESS;
    strings done = {0};
    struct error error;

    for (const struct engine *const *engine = engines; *engine; engine++) {
        if (!strings_contain(chosen, (*engine)->name))
            continue;
        if ((*engine)->set_up(setup, &error) < 0) {
            log_warning("%s: %s", (*engine)->name, error.message);
            status = EXIT_FAILURE;
        } else if (*engine != &docker_engine) { /* Docker never counts all its containers */
            *PUSH(cli->arena, &done) = (*engine)->name;
        }
    }
    return setup_shared(cli, setup, done) ?: status;
}

static int run(struct cli *cli)
{
    struct setup setup = {.arena = cli->arena,
                          .config = &cli->config,
                          .always = option(cli, "always"),
                          .root = option(cli, "root") ?: "",
                          .base_spec = option(cli, "base"),
                          .out = &cli->out};
    bool config_is_named = option(cli, "config") || getenv("OCI_PERF_CONFIG");
    strings chosen = {0};

    if (option(cli, "undo") && option(cli, "print"))
        return fail_usage(cli, "--undo and --print exclude each other");
    if (option(cli, "no-shared") && !option(cli, "always"))
        return fail_usage(cli, "--no-shared goes with --always; without that the shared backend is never turned on");
    /* A package's removal must take its files back whatever state the configuration is in. */
    if (cli->config_problem && !option(cli, "undo"))
        return fail(&cli->error, "%s", cli->config_problem);
    each (warning, cli->config.warnings)
        log_warning("%s", *warning);
    if (option(cli, "undo"))
        setup.action = SETUP_UNDO;
    if (option(cli, "print"))
        setup.action = SETUP_PRINT;
    if (option(cli, "rootless"))
        cli->config.rootless = true;
    if (choose_engines(cli, &setup, &chosen) < 0)
        return -1;

    bool has_hook = hook_call_make(cli->arena, &cli->config, config_is_named, &setup.call, &cli->error) == 0;
    if (!has_hook && setup.action != SETUP_UNDO)
        return -1;
    umask(022); /* rootless podman fails if it cannot read root's drop-ins */
    return set_up_each(cli, &setup, chosen);
}

const struct command setup_command = {
    "setup",
    "[podman|crio|containerd|docker]...",
    "make engines call the hook",
    "Writes the files that make an engine call the hook, for the named engines or else all installed ones.\n"
    "podman and CRI-O get a hooks.d file (the user's own when not run as root), and a configuration drop-in\n"
    "if they need one to read it. Docker gets a CDI spec. containerd gets a base spec and the lines that its\n"
    "configuration lacks. It restarts nothing. If containers need a file to start, --undo only takes the hook out.\n"
    "As root, --always also turns on the shared backend and its sweep where they work. That makes counting\n"
    "cheap, but holds the default profile's hardware counters on every CPU.",
    "oci-perf setup podman --always\noci-perf setup containerd --print\noci-perf setup --undo",
    (const struct cli_option[]){
        {"always", 0, NULL, "count every container, not only those with an oci-perf/ annotation"},
        {"no-shared", 0, NULL, "with --always: do not turn on the shared backend"},
        {"print", 0, NULL, "print the files instead of writing them"},
        {"undo", 0, NULL, "put back what was there before the first setup"},
        {"rootless", 0, NULL, "for this user's own podman, even as root"},
        {"base", 0, "FILE", "containerd: add the hook to this spec instead of the one in use"},
        {"root", 0, "DIR", "write under DIR instead of /, as when building an image"},
        {0}},
    .run = run,
    .survives_bad_config = true};
