#include "cli/setup_shared.h"

#include "cli/options.h"
#include "engine/daemon.h"
#include "measure/shared_control.h"

#include <unistd.h>

#define SHARED_UNIT "oci-perf-shared.service"
#define SWEEP_SERVICE "oci-perf-sweep.service"
#define SWEEP_TIMER "oci-perf-sweep.timer"
#define DECLINING "--no-shared declines it, and \"oci-perf setup --undo\" turns it off."

/*
 * The state file RECORD lists each engine that uses the backend, each unit that setup enabled, and LOADED if setup
 * loaded the backend. "--undo" turns off only what the file lists.
 */
#define RECORD "shared"
#define LOADED "loaded"

static const char *const units[] = {SHARED_UNIT, SWEEP_TIMER};

struct shared_setup {
    struct cli *cli;
    struct setup *setup;
    strings record;
};

static void add_to_record(struct shared_setup *state, const char *word)
{
    if (!strings_contain(state->record, word))
        *PUSH(state->cli->arena, &state->record) = word;
}

static int save_record(const struct shared_setup *state)
{
    const char *path = setup_state_path(state->setup, RECORD);
    struct text file = {.arena = state->cli->arena};

    if (!state->record.count) {
        unlink(path);
        return 0;
    }
    text_printf(&file, "%s\n", join(file.arena, state->record, "\n"));
    return file_install(path, &file, &state->cli->error);
}

/* Under another root, systemctl only makes and removes links. `unit` may be NULL. */
static int systemctl(const struct shared_setup *state, const char *verb, const char *unit)
{
    struct arena *arena = state->cli->arena;
    const char *root = state->setup->root;
    strings command = command_with(arena, (strings){0}, "systemctl", verb, unit, NULL);

    if (*root)
        *PUSH(arena, &command) = arena_printf(arena, "--root=%s", root);
    else if (same(verb, "enable") || same(verb, "disable"))
        *PUSH(arena, &command) = "--now";
    return engine_ask(arena, command, &state->cli->error) ? 0 : -1;
}

static bool has_systemd(const struct setup *setup)
{
    return *setup->root || access("/run/systemd/system", F_OK) == 0;
}

/* Escapes `text` for use inside double quotes in a unit file. */
static const char *unit_quoted(struct arena *arena, const char *text)
{
    struct text quoted = {.arena = arena};

    for (; *text; text++)
        text_printf(&quoted, "%s%c", *text == '%' ? "%" : strchr("\"\\", *text) ? "\\" : "", *text);
    return text_string(&quoted);
}

/* The settings that the packaged units need for another configuration file or directories; NULL if they need none. */
static const char *unit_settings(const struct setup *setup)
{
    struct arena *arena = setup->arena;
    const char *config_path = hook_call_option(&setup->call, "--config");
    struct text settings = {.arena = arena};
    struct config usual;

    config_defaults(arena, &usual);
    if (config_path)
        text_printf(&settings, "Environment=\"OCI_PERF_CONFIG=%s\"\n", unit_quoted(arena, config_path));
    if (!same(setup->config->report_dir, usual.report_dir))
        text_printf(&settings, "ReadWritePaths=\"-%s\"\n", unit_quoted(arena, setup->config->report_dir));
    if (!same(setup->config->run_dir, usual.run_dir))
        text_printf(&settings, "ReadWritePaths=\"-%s\"\n", unit_quoted(arena, setup->config->run_dir));
    if (settings.length)
        text_add(&settings, "ProtectHome=no\nPrivateTmp=no\n");
    return settings.bytes;
}

/* Writes, prints or removes the units' drop-in files. */
static int set_up_drop_ins(const struct shared_setup *state)
{
    static const char *const services[] = {SHARED_UNIT, SWEEP_SERVICE};
    struct setup *setup = state->setup;
    const char *settings = setup->action == SETUP_UNDO ? "" : unit_settings(setup);
    struct text file = {.arena = setup->arena};

    if (!settings)
        return 0;
    text_printf(&file, "# Written by \"oci-perf setup\".\n[Service]\n%s", settings);
    for (size_t i = 0; i < LENGTH(services); i++)
        if (setup_file(setup, arena_printf(setup->arena, "/etc/systemd/system/%s.d/oci-perf-setup.conf", services[i]),
                       file, &state->cli->error) < 0)
            return -1;
    if (setup->action != SETUP_PRINT && !*setup->root && has_systemd(setup))
        systemctl(state, "daemon-reload", NULL);
    return 0;
}

static int enable_units(struct shared_setup *state)
{
    if (set_up_drop_ins(state) < 0)
        return -1;
    for (size_t i = 0; i < LENGTH(units); i++) {
        bool was_enabled = systemctl(state, "is-enabled", units[i]) == 0;

        if (systemctl(state, "enable", units[i]) < 0)
            return -1;
        if (!was_enabled)
            add_to_record(state, units[i]);
    }
    text_add(state->setup->out, "Enabled " SHARED_UNIT " and " SWEEP_TIMER ".\n");
    return 0;
}

static void enable_at_boot(struct shared_setup *state)
{
    const char *why_not = "systemd does not run here";

    if (has_systemd(state->setup))
        why_not = enable_units(state) < 0 ? state->cli->error.message : NULL;
    if (why_not)
        text_printf(state->setup->out,
                    "The shared backend's units are not enabled (%s).\n"
                    "Have \"oci-perf shared start\" run at each boot, and \"oci-perf sweep\" every minute.\n",
                    printable(state->cli->arena, why_not));
}

/* Returns whether the backend ends up loaded for the default profile. */
static bool load(struct shared_setup *state)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct cli *cli = state->cli;
    bool was_loaded = shared_open(&shared, cli->config.bpf_dir, &cli->error) == SHARED_OK;
    struct plan plan;

    if (was_loaded && !same(shared.info.profile, "default")) {
        text_printf(&cli->out, "The shared backend is loaded for profile %s, and is left as it is.\n",
                    printable(cli->arena, shared.info.profile));
        return false;
    }
    if (plan_of_profile(cli, "default", &plan) < 0 ||
        shared_start(&cli->machine, &cli->config, &plan, false, &cli->out, &cli->error) < 0) {
        text_printf(&cli->out, "The shared backend is not turned on, so each container gets a keeper: %s\n",
                    printable(cli->arena, cli->error.message));
        return false;
    }
    if (!was_loaded)
        add_to_record(state, LOADED);
    text_printf(&cli->out, "Turned on the shared backend, which counts all containers with one set of counters.\n%s\n",
                shared_describe_pmu_use(&cli->machine, cli->config.bpf_dir, &plan));
    return true;
}

static int turn_on(struct shared_setup *state, strings engines)
{
    if (!*state->setup->root && !load(state))
        return 0;
    enable_at_boot(state);
    text_add(state->setup->out, DECLINING "\n");
    each (engine, engines)
        add_to_record(state, *engine);
    return save_record(state);
}

static bool is_engine(const char *word)
{
    return !same(word, LOADED) && !same(word, SHARED_UNIT) && !same(word, SWEEP_TIMER);
}

static int switch_off(const struct shared_setup *state)
{
    if (strings_contain(state->record, LOADED) &&
        shared_stop(&state->cli->config, &state->cli->out, &state->cli->error) < 0)
        return -1;
    for (size_t i = 0; i < LENGTH(units); i++) {
        if (!strings_contain(state->record, units[i]))
            continue;
        if (systemctl(state, "disable", units[i]) < 0)
            return fail_within(&state->cli->error, "cannot disable %s", units[i]);
        text_printf(state->setup->out, "Disabled %s\n", units[i]);
    }
    return set_up_drop_ins(state);
}

/* What was on before the first set-up stays on, and nothing is turned off while another engine uses the backend. */
static int turn_off(struct shared_setup *state, strings engines)
{
    strings left = {0};
    bool is_still_wanted = false;

    if (!state->record.count)
        return 0;
    each (word, state->record) {
        if (strings_contain(engines, *word))
            continue;
        *PUSH(state->cli->arena, &left) = *word;
        is_still_wanted |= is_engine(*word);
    }
    if (!is_still_wanted && switch_off(state) < 0)
        return -1;
    state->record = is_still_wanted ? left : (strings){0};
    return save_record(state);
}

static int print(const struct shared_setup *state)
{
    setup_advise(state->setup, "and for the shared backend: systemctl enable --now " SHARED_UNIT " " SWEEP_TIMER);
    return has_systemd(state->setup) ? set_up_drop_ins(state) : 0;
}

int setup_shared(struct cli *cli, struct setup *setup, strings engines)
{
    enum backend backend = cli->config.backend;
    struct text record = {.arena = cli->arena};

    if (cli->config.rootless)
        return 0;
    file_read(AT_FDCWD, setup_state_path(setup, RECORD), &record, &(struct error){0});

    struct shared_setup state = {cli, setup, split(cli->arena, text_string(&record), "\n")};
    if (setup->action == SETUP_UNDO)
        return turn_off(&state, engines);
    if (!setup->always || !engines.count || option(cli, "no-shared")) {
        if (state.record.count && setup->action != SETUP_PRINT)
            text_add(setup->out, "The shared backend stays on; \"oci-perf setup --undo\" turns it off.\n");
        return 0;
    }
    if (backend != BACKEND_AUTO && backend != BACKEND_SHARED)
        return 0;
    return setup->action == SETUP_PRINT ? print(&state) : turn_on(&state, engines);
}
