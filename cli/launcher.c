#include "cli/launcher.h"

#include "base/child.h"
#include "base/clock.h"
#include "cli/own_attribution.h"
#include "engine/hooks_dir.h"
#include "engine/podman_conf.h"
#include "query/query.h"
#include "report/store.h"
#include "run/directory.h"
#include "run/sweep.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ENGINE_FAILED = 125, KILL_PERIOD_MS = 100, KILL_ATTEMPTS = 30 };
/* "docker run -d" may return before the container's first process has come as far as to connect. */
#define CONNECT_TIMEOUT (2 * SECOND)
/* An engine that is interrupted as it starts a container may leave one that waits for ever. */
#define END_TIMEOUT SECOND

int launcher_choose(struct launcher *launcher, struct cli *cli)
{
    const char *podman = option(cli, "podman"), *docker = option(cli, "docker");

    if (podman && docker)
        return fail_usage(cli, "give --podman or --docker, but not both");
    if (!podman && !docker && !program_path(cli->arena, "podman") && !program_path(cli->arena, "docker"))
        return fail(&cli->error, "neither podman nor docker is on PATH");
    launcher->cli = cli;
    launcher->is_docker = docker || (!podman && !program_path(cli->arena, "podman"));
    launcher->engine_name = launcher->is_docker ? "docker" : "podman";

    const char *command = option(cli, launcher->engine_name) ?: launcher->engine_name;
    if (command_split(cli->arena, command, &launcher->engine, &cli->error) < 0 || !launcher->engine.count)
        return fail_usage(cli, "--%s takes a command, such as '%s --log-level error'", launcher->engine_name,
                          launcher->engine_name);
    if (*launcher->engine.items[0] == '-')
        return fail_usage(cli, "--%s takes a command, as in --%s %s", launcher->engine_name, launcher->engine_name,
                          launcher->engine_name);
    return 0;
}

int launcher_check(struct launcher *launcher, const struct run_arguments *arguments)
{
    const char *restart = run_option_value(arguments, "--restart") ?: "no";

    if (launcher->is_docker && docker_hold_check(arguments, &launcher->cli->error) < 0) {
        launcher->cli->is_usage_error = true;
        return -1;
    }
    if (!same(restart, "no") && !same(restart, "never"))
        log_warning("with --restart, the starts after %s has returned are not counted; after \"oci-perf setup\", each "
                    "start gets a report",
                    launcher->engine_name);
    return 0;
}

void launcher_close(struct launcher *launcher)
{
    own_hook_close(&launcher->hook);
    docker_hold_close(&launcher->hold);
    fd_close(&launcher->signals);
}

static int set_up_podman(struct launcher *launcher)
{
    struct cli *cli = launcher->cli;
    struct text hook = hooks_dir_file(cli->arena, &launcher->hook.call, true);

    if (file_install(own_hook_path(&launcher->hook, "hooks.d/" HOOK_FILE), &hook, &cli->error) < 0)
        return -1;

    /* --hooks-dir replaces the usual directories, whose other hooks the container may need. */
    strings hook_dirs = podman_hook_dirs(cli->arena, launcher->engine, cli->config.rootless);
    *PUSH(cli->arena, &hook_dirs) = own_hook_path(&launcher->hook, "hooks.d");
    each (hook_dir, hook_dirs)
        if (access(*hook_dir, R_OK) == 0)
            *PUSH(cli->arena, &launcher->engine) = arena_printf(cli->arena, "--hooks-dir=%s", *hook_dir);
    return 0;
}

int launcher_open(struct launcher *launcher, const struct profile *profile)
{
    struct cli *cli = launcher->cli;

    launcher->signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, 0});
    if (own_hook_open(cli, profile, &launcher->hook) < 0)
        return -1;
    if (!launcher->is_docker)
        return set_up_podman(launcher);
    launcher->hold.arena = cli->arena;
    launcher->hold.docker = launcher->engine;
    return docker_hold_open(&launcher->hold, &cli->config, &cli->error);
}

static strings engine_command(struct launcher *launcher, const char *subcommand)
{
    strings command = {0};

    each (word, launcher->engine)
        *PUSH(launcher->cli->arena, &command) = *word;
    *PUSH(launcher->cli->arena, &command) = subcommand;
    return command;
}

static pid_t start_engine(struct launcher *launcher, const struct job *job)
{
    struct cli *cli = launcher->cli;
    strings command = engine_command(launcher, "run");

    if (launcher->is_docker && docker_hold_add_options(&launcher->hold, &job->arguments, &command, &cli->error) < 0)
        return -1;
    each (word, job->arguments.words)
        *PUSH(cli->arena, &command) = *word;
    if (!job->is_background)
        return child_start(cli->arena, command, &cli->error);

    SCOPED_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    SCOPED_FD errors = open(own_hook_path(&launcher->hook, "errors"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return child_start_on(cli->arena, command, (const int[]){nothing, nothing, errors}, &cli->error);
}

/* Returns the signal that came in time, or 0. What the terminal sends has reached the engine by itself. */
static int wait_once(struct launcher *launcher, pid_t engine, int timeout_ms)
{
    struct pollfd waits[] = {{launcher->signals, POLLIN, 0}, {launcher->hold.listener, POLLIN, 0}};
    struct signalfd_siginfo received;

    poll(waits, LENGTH(waits), timeout_ms);
    if (waits[1].revents)
        docker_hold_serve(&launcher->hold, &launcher->hook);
    if (!waits[0].revents || read(launcher->signals, &received, sizeof received) < 0 || received.ssi_signo == SIGCHLD)
        return 0;
    launcher->interrupted |= received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2;
    if (engine > 0 && received.ssi_code != SI_KERNEL)
        kill(engine, (int)received.ssi_signo);
    return (int)received.ssi_signo;
}

/* `flag` may be NULL. */
static void ask_engine_about_container(struct launcher *launcher, const char *subcommand, const char *flag)
{
    SCOPED_ARENA(scratch);
    report_list live = {0};
    struct error error;

    live_reports(&scratch, &launcher->hook.config, (struct live_options){0}, &live, &error);
    each (report, live) {
        strings command = engine_command(launcher, subcommand);

        if (flag)
            *PUSH(launcher->cli->arena, &command) = flag;
        *PUSH(launcher->cli->arena, &command) = report->container.id;
        child_run(command, (struct child_streams){0}, monotonic_ns() + 10 * SECOND, &error);
    }
}

/* As process 1, most programs take no notice of SIGINT. */
static void kill_container(struct launcher *launcher)
{
    ask_engine_about_container(launcher, "kill", NULL);
}

static int await_engine(struct launcher *launcher, const struct job *job, struct pace *pace, pid_t engine)
{
    int status = 0;

    for (unsigned attempts = 0; waitpid(engine, &status, WNOHANG) == 0;) {
        bool is_killing = job->is_background && launcher->interrupted;

        if (is_killing)
            kill_container(launcher);
        if (is_killing && ++attempts >= KILL_ATTEMPTS)
            kill(engine, SIGTERM);
        wait_once(launcher, job->is_background ? 0 : engine,
                  is_killing ? KILL_PERIOD_MS
                  : pace     ? pace_timeout_ms(pace)
                             : -1);
        if (pace)
            pace_keep(pace, &launcher->hook.config);
    }
    return child_exit_status(status);
}

/* Returns the reason for the runs that have no keeper. */
static const char *stop_counting(struct launcher *launcher, const struct job *job)
{
    if (job->is_background)
        ask_engine_about_container(launcher, "rm", "--force");
    sweep_stop_keepers(&launcher->hook.config);
    return "counting was stopped by a signal while the container still ran";
}

/* A detached container outlasts the engine. A signal then stops the counting, and leaves the container alone. */
static int await_reports(struct launcher *launcher, const struct job *job, struct pace *pace)
{
    struct error *error = &launcher->cli->error;
    uint64_t give_up_ns = UINT64_MAX;
    const char *end_because = NULL;
    struct sweep sweep = {0};
    strings left;

    for (int pause = 1; sweep_unkept(&launcher->hook.config, end_because, &sweep, error) == 0 && !sweep.failed;
         pause = MIN(pause * 2, 100)) {
        SCOPED_ARENA(scratch);
        int due = pace ? pace_timeout_ms(pace) : -1;

        if (run_list(&scratch, launcher->hook.config.run_dir, &left, error) < 0 || !left.count)
            return 0;
        if (launcher->interrupted)
            give_up_ns = MIN(give_up_ns, monotonic_ns() + END_TIMEOUT);
        if (job->is_background && launcher->interrupted)
            kill_container(launcher);

        bool is_told_to_stop = wait_once(launcher, 0, due < 0 ? pause : MIN(pause, due)) && !job->is_background;
        if (is_told_to_stop || monotonic_ns() >= give_up_ns)
            end_because = stop_counting(launcher, job);
        if (pace)
            pace_keep(pace, &launcher->hook.config);
    }
    return sweep.failed ? fail(error, "cannot write the report in %s", launcher->hook.directory) : -1;
}

/* The files that the hook reads have only the image's id. */
static const char *find_digest(struct launcher *launcher, const char *image_id)
{
    struct arena *arena = launcher->cli->arena;
    const char *digest = label_value(launcher->digests, image_id);

    if (!digest) {
        strings command = engine_command(launcher, "image");
        struct text answer = {.arena = arena};

        *PUSH(arena, &command) = "inspect";
        *PUSH(arena, &command) =
            launcher->is_docker ? "--format={{range .RepoDigests}}{{.}} {{end}}" : "--format={{.Digest}}";
        *PUSH(arena, &command) = image_id;
        child_run(command, (struct child_streams){.output = &answer}, monotonic_ns() + 10 * SECOND, &(struct error){0});

        strings digests = split(arena, text_string(&answer), " \n");
        digest = digests.count ? digests.items[0] : "";
        *PUSH(arena, &launcher->digests) = (struct label){image_id, digest};
    }
    return digest_from_reference(arena, digest);
}

static void describe(struct launcher *launcher, const struct job *job, struct report *report)
{
    struct container *container = &report->container;

    report->series = job->series;
    report->title = job->title;
    report->side = job->side;
    report->looks = job->looks;
    report->labels = job->labels;
    if (container->image_id && !container->image_digest)
        container->image_digest = find_digest(launcher, container->image_id);
}

static int collect(struct launcher *launcher, struct job *job, struct pace *pace, int status)
{
    struct cli *cli = launcher->cli;
    report_list latest_first = {0};

    if (query_collect(cli->arena, &launcher->hook.config, &(struct query){0}, 0, &latest_first, &cli->error) < 0)
        return -1;
    dir_remove(AT_FDCWD, launcher->hook.config.report_dir);
    for (size_t i = latest_first.count; i > 0; i--) {
        struct report *report = PUSH(cli->arena, &job->runs);
        bool is_the_engines = i == latest_first.count && !run_is_detached(&job->arguments);

        *report = latest_first.items[i - 1];
        if (pace && i == latest_first.count)
            pace_finish(pace, report);
        describe(launcher, job, report);
        if (is_the_engines)
            report->exit_status = (unsigned)status;
        if (is_the_engines && report->exit.how == EXIT_NOT_KNOWN && status < ENGINE_FAILED)
            report->exit = (struct exit_state){EXIT_BY_CODE, (unsigned)status};
    }
    return status;
}

int launcher_run(struct launcher *launcher, struct job *job, struct pace *pace)
{
    size_t served = launcher->hold.served;

    if (launcher->hook.attribution >= 0)
        own_attribution_name_neighbours(launcher->cli, &launcher->hook.config);

    pid_t engine = start_engine(launcher, job);
    if (engine < 0)
        return -1;

    int status = await_engine(launcher, job, pace, engine);
    uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT;
    while (launcher->is_docker && !status && launcher->hold.served == served && monotonic_ns() < deadline_ns)
        wait_once(launcher, 0, milliseconds_until(deadline_ns));
    return await_reports(launcher, job, pace) < 0 ? -1 : collect(launcher, job, pace, status);
}

const char *launcher_explain(struct launcher *launcher, const struct job *job, int status)
{
    struct arena *arena = launcher->cli->arena;
    const struct run_arguments *arguments = &job->arguments;
    const char *name = run_option_value(arguments, "--name");
    bool frees_name = run_flag_is_set(arguments, "--rm") || run_flag_is_set(arguments, "--replace");

    if (status == ENGINE_FAILED && name && job->runs.count && !frees_name)
        return arena_printf(
            arena, "the name \"%s\" is still in use by the container of the run before; add --rm, or leave out --name",
            name);
    if (status)
        return arena_printf(arena, "%s did not start the container", launcher->engine_name);
    if (launcher->is_docker)
        return "the container was not found among this machine's processes; Docker's daemon must run on this machine, "
               "and not in a VM or another container";
    return "podman did not call the hook, as a remote one cannot; if it is really Docker, use --docker";
}

void launcher_show_errors(struct launcher *launcher)
{
    enum { MOST_BYTES = 2048, MOST_LINES = 10 };
    SCOPED_FD errors = open(own_hook_path(&launcher->hook, "errors"), O_RDONLY | O_CLOEXEC);
    char tail[MOST_BYTES + 1] = "";
    off_t size = errors < 0 ? 0 : lseek(errors, 0, SEEK_END);

    if (size <= 0 || pread(errors, tail, MOST_BYTES, MAX(size - MOST_BYTES, 0)) < 0)
        return;

    strings lines = split(launcher->cli->arena, tail, "\r\n");
    for (size_t i = excess(lines.count, MOST_LINES); i < lines.count; i++)
        log_notice("| %s", lines.items[i]);
}

void reports_keep(struct cli *cli, report_list reports)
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
