/* run: one podman container, counted through a hook that is set up for this command alone. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/diff.h"
#include "cli/own_attribution.h"
#include "engine/hooks_dir.h"
#include "engine/podman.h"
#include "plan/build.h"
#include "query/query.h"
#include "report/repeats.h"
#include "report/store.h"
#include "run/directory.h"
#include "run/sweep.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct session {
    struct cli *cli;
    const char *directory; /* temporary: the hook's file, its configuration, its runs and its reports */
    struct config config;
    strings podman;
    int signals, attribution;
    bool interrupted;
};

static const char *inside(const struct session *session, const char *name)
{
    return arena_printf(session->cli->arena, "%s/%s", session->directory, name);
}

static void clean_up(struct session *session)
{
    static const char *const parts[] = {"hooks.d", "reports", "runs"};

    for (size_t i = 0; session->directory && i < LENGTH(parts); i++)
        dir_remove(AT_FDCWD, inside(session, parts[i]));
    if (session->directory)
        dir_remove(AT_FDCWD, session->directory);
    fd_close(&session->signals);
    fd_close(&session->attribution);
}

/* The user's own, but with directories that nothing else uses and with just this profile. */
static int write_config(struct session *session, const struct profile *profile)
{
    struct cli *cli = session->cli;
    struct config *config = &session->config;

    *config = cli->config;
    config->report_dir = inside(session, "reports");
    config->run_dir = inside(session, "runs");
    config->profiles = (profile_list){0};
    *PUSH(cli->arena, &config->profiles) = *profile;
    /* Always a keeper: only that gives a short run a timeline, and it finishes with no poststop. */
    config->bpf_dir = inside(session, "none");
    if (config->backend == BACKEND_SHARED)
        config->backend = BACKEND_AUTO;
    if (config->attribution || option(cli, "attribution"))
        session->attribution = own_attribution_load(cli, config);
    /* Every repeat runs, with the same events, and its report stays until it is shown. */
    config->strict = false;
    config->allow_annotation_events = false;
    config->max_reports = 0;
    config->max_report_age_ns = 0;
    return config_save(config, inside(session, "config.json"), &cli->error);
}

static int prepare(struct session *session, const struct profile *profile)
{
    struct cli *cli = session->cli;
    struct arena *arena = cli->arena;
    const char *temporary = getenv("TMPDIR");
    char *directory =
        arena_printf(arena, "%s/oci-perf-run.XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    struct hook_call call = {.path = hook_path(arena, &cli->error)};

    if (!call.path)
        return -1;
    if (!(session->directory = mkdtemp(directory)))
        return fail_errno(&cli->error, "%s", directory);

    const char *words[] = {"--config",  inside(session, "config.json"),
                           "--profile", profile->name,
                           "--series",  arena_printf(arena, "%llu", (unsigned long long)clock_ns(CLOCK_REALTIME))};
    call.arguments = (strings){words, LENGTH(words)};
    struct text hook = hooks_dir_file(arena, &call, true);
    if (write_config(session, profile) < 0 ||
        file_install(inside(session, "hooks.d/" HOOK_FILE), &hook, &cli->error) < 0)
        return -1;

    /* --hooks-dir replaces the usual directories, whose other hooks the container may need. */
    strings hook_dirs = podman_hook_dirs(arena, cli->config.rootless);
    session->podman = split(arena, option(cli, "podman") ?: "podman", " ");
    if (!session->podman.count)
        return fail_usage(cli, "--podman needs a command");
    *PUSH(arena, &hook_dirs) = inside(session, "hooks.d");
    each (hook_dir, hook_dirs)
        if (access(*hook_dir, R_OK) == 0)
            *PUSH(arena, &session->podman) = arena_printf(arena, "--hooks-dir=%s", *hook_dir);
    *PUSH(arena, &session->podman) = "run";
    each (operand, cli->operands)
        *PUSH(arena, &session->podman) = *operand;
    return 0;
}

/* Returns the signal that came in time, or 0. What the terminal sends has reached podman by itself. */
static int pass_signal(struct session *session, pid_t child, int timeout_ms)
{
    struct signalfd_siginfo received;

    if (poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, timeout_ms) <= 0 ||
        read(session->signals, &received, sizeof received) < 0 || received.ssi_signo == SIGCHLD)
        return 0;
    session->interrupted |= received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2;
    if (child > 0 && received.ssi_code != SI_KERNEL)
        kill(child, (int)received.ssi_signo);
    return (int)received.ssi_signo;
}

/* A detached container outlasts podman. A signal then stops the counting, and leaves the container alone. */
static int await_report(struct session *session)
{
    struct error *error = &session->cli->error;
    struct sweep sweep = {0};
    strings left;

    for (int pause = 1; sweep_runs(&session->config, &sweep, error) == 0 && !sweep.failed;
         pause = MIN(pause * 2, 100)) {
        SCOPED_ARENA(scratch);

        if (run_list(&scratch, session->config.run_dir, &left, error) < 0 || !left.count)
            return 0;
        if (pass_signal(session, 0, pause))
            sweep_stop_keepers(&session->config);
    }
    return sweep.failed ? fail(error, "cannot write the report in %s", session->directory) : -1;
}

static int run_once(struct session *session)
{
    int status = 0;

    if (session->attribution >= 0)
        own_attribution_name_neighbours(session->cli, &session->config);

    pid_t child = child_start(session->cli->arena, session->podman, &session->cli->error);
    if (child < 0)
        return -1;
    while (waitpid(child, &status, WNOHANG) == 0)
        pass_signal(session, child, -1);
    return await_report(session) ?: child_exit_status(status);
}

/* A mistake should cost no run. */
static int check_plan(struct cli *cli, const struct profile *profile)
{
    struct plan plan;

    if (plan_build(&cli->machine, profile, cli->config.max_events, &plan, &cli->error) < 0)
        return -1;
    return plan_find_mistake(&plan, &cli->error);
}

static int check_output(struct cli *cli)
{
    const char *path = option(cli, "output"), *slash = path ? strrchr(path, '/') : NULL;

    if (!path || same(path, "-") || access(path, W_OK) == 0 ||
        (errno == ENOENT &&
         access(slash ? arena_strndup(cli->arena, path, (size_t)(slash - path) + 1) : ".", W_OK) == 0))
        return 0;
    return fail_errno(&cli->error, "%s", path);
}

static void keep(struct cli *cli, report_list reports)
{
    struct error error;
    SCOPED_FD store = store_open(cli->config.report_dir, (mode_t)cli->config.report_mode, &error);

    each (report, reports) {
        if (store < 0 || store_save(store, report, (mode_t)cli->config.report_mode, &error) < 0) {
            log_warning("the report is not kept: %s", error.message);
            return;
        }
    }
}

static int present(struct cli *cli, report_list reports, report_list baseline, formatter *format)
{
    struct format_options options = {.colour = wants_colour(STDERR_FILENO), .with_setup = option(cli, "with-setup")};
    struct report mean = reports.count > 1 ? report_mean(cli->arena, option_own_part(cli, reports)) : reports.items[0];
    struct text text = {.arena = cli->arena}, file = {.arena = cli->arena};
    int failed = 0;

    text_add(&text, format == format_table ? "\n" : "");
    if (baseline.count)
        failed = diff_write(cli, baseline, reports, options.colour, &text);
    else
        format(&text, format == format_table ? (report_list){&mean, 1} : reports, &options);
    write_all(STDERR_FILENO, text.bytes, text.length);
    keep(cli, reports);
    format_json(&file, reports, &options);
    return option(cli, "output") && cli_deliver(cli, &file) < 0 ? -1 : failed;
}

static int run(struct cli *cli)
{
    CLEANUP(clean_up) struct session session = {.cli = cli, .signals = -1, .attribution = -1};
    report_list reports, baseline = {0};
    formatter *format = format_table;
    struct profile profile;
    uint64_t repeats = 1;
    int status = 0;

    if (expect_operands(cli, 1, SIZE_MAX) < 0 || option_number(cli, "repeat", 1, &repeats) < 0 ||
        option_format(cli, &format) < 0 || gate_check_rules(cli) < 0 || option_profile(cli, &profile) < 0 ||
        check_plan(cli, &profile) < 0)
        return -1;
    if (option(cli, "fail-if") && !option(cli, "against"))
        return fail_usage(cli, "--fail-if needs --against");
    if (option(cli, "against") && format != format_table && format != format_json)
        return fail_usage(cli, "--against prints a table or json");
    if (check_output(cli) < 0)
        return -1;
    if (option(cli, "against") && diff_load(cli, option(cli, "against"), &baseline) < 0)
        return -1;
    session.signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, 0});
    if (prepare(&session, &profile) < 0)
        return -1;

    for (unsigned done = 0; done < repeats && !status && !session.interrupted; done++) {
        if (repeats > 1)
            log_notice("run %u of %u", done + 1, (unsigned)repeats);
        status = run_once(&session);
    }
    if (status < 0 || query_collect(cli->arena, &session.config, &(struct query){0}, 0, &reports, &cli->error) < 0)
        return -1;
    if (!reports.count) {
        log_warning("nothing was counted: %s", status ? "podman did not start the container"
                                                      : "podman did not call the hook, as a remote one cannot");
        return status ?: EXIT_FAILURE;
    }
    reports.items[0].exit_status = (unsigned)status; /* the latest */
    int failed = present(cli, reports, baseline, format);
    return failed < 0 ? -1 : status ?: failed;
}

const struct command run_command = {
    "run",
    "-- PODMAN-RUN-ARGUMENTS",
    "run a podman container and count it",
    "Runs \"podman run\" with a hook of its own, so nothing needs to be installed or configured. Passes\nI/O, signals "
    "and the exit status through, prints the table on standard error, and keeps the\nreport for \"show\" and \"diff\". "
    "Repeats stop at the first run that fails. It always opens counters\nof its own, even where the shared backend is "
    "loaded.",
    "oci-perf run -- --rm alpine sha1sum /bin/busybox\noci-perf run -r 5 -o old.json -- --rm app:1\noci-perf run -r 5 "
    "--against old.json --fail-if 'instructions>2%' -- --rm app:2",
    (const struct cli_option[]){OPTIONS_PROFILE,
                                {"repeat", 'r', "N", "run N times; give the mean and its standard error"},
                                {"output", 'o', "FILE", "also write the reports to FILE, as JSON"},
                                {"against", 0, "FILE", "compare with earlier runs, as \"diff\" does"},
                                OPTION_FAIL_IF,
                                OPTION_ATTRIBUTION,
                                OPTION_WITH_SETUP,
                                OPTION_FORMAT,
                                {"podman", 0, "COMMAND", "podman and its global options, split at spaces"},
                                {0}},
    run,
    .passes_rest = true};
