#include "measure/launcher.h"

#include "base/child.h"
#include "base/clock.h"
#include "engine/hooks_dir.h"
#include "engine/podman_conf.h"
#include "measure/own_attribution.h"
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
    launcher->secrets.arena = cli->arena;
    launcher->is_docker = docker || (!podman && !program_path(cli->arena, "podman"));
    launcher->engine_name = launcher->is_docker ? "docker" : "podman";

    const char *command = option(cli, launcher->engine_name) ?: launcher->engine_name;
    if (command_split(cli->arena, command, &launcher->engine, NULL, &cli->error) < 0 || !launcher->engine.count)
        return fail_usage(cli, "--%s takes a command, such as '%s --log-level error'", launcher->engine_name,
                          launcher->engine_name);
    if (*launcher->engine.items[0] == '-')
        return fail_usage(cli, "--%s takes a command, as in --%s %s", launcher->engine_name, launcher->engine_name,
                          launcher->engine_name);
    return 0;
}

void launcher_set_arguments(struct launcher *launcher, struct job *job, strings words)
{
    job->arguments = run_arguments_parse(launcher->cli->arena, words);
    job->shown = secrets_hide_arguments(&launcher->secrets, &job->arguments);
}

/* A job in the background has never had the terminal. */
static bool takes_input(const struct job *job)
{
    bool is_interactive = run_flag_is_set(&job->arguments, "-i") || run_flag_is_set(&job->arguments, "--interactive");

    return is_interactive && !run_is_detached(&job->arguments) && !(job->is_background && isatty(STDIN_FILENO));
}

int launcher_check(struct launcher *launcher, const struct job *job, bool is_repeated)
{
    const struct run_arguments *arguments = &job->arguments;
    const char *restart = run_option_value(arguments, "--restart") ?: "no";

    if (is_repeated && takes_input(job) && repeat_input_check(launcher->cli, true, &launcher->input) < 0)
        return -1;
    if (is_repeated && (run_option_value(arguments, "--preserve-fds") || run_option_value(arguments, "--preserve-fd")))
        return fail_usage(launcher->cli, "the runs would share the fds that --preserve-fds passes, and so not get the "
                                         "same input; mount the file with -v instead");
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

static void close_errors(struct launcher *launcher)
{
    if (launcher->errors)
        fclose(launcher->errors);
    launcher->errors = NULL;
}

void launcher_close(struct launcher *launcher)
{
    own_hook_close(&launcher->hook);
    docker_hold_close(&launcher->hold);
    temporary_directory_close(&launcher->hooks_dir);
    fd_close(&launcher->signals);
    close_errors(launcher);
}

static int set_up_podman(struct launcher *launcher)
{
    struct cli *cli = launcher->cli;
    struct text hook = hooks_dir_file(cli->arena, &launcher->hook.call, true);
    const char *parent = getenv("TMPDIR");
    const char *prefix = arena_printf(cli->arena, "%s/oci-perf-run.", parent && *parent == '/' ? parent : "/tmp");

    if (temporary_directory_open(cli->arena, prefix, &launcher->hooks_dir, &cli->error) < 0 ||
        file_install(arena_printf(cli->arena, "%s/" HOOK_FILE, launcher->hooks_dir.path), &hook, &cli->error) < 0)
        return -1;

    /* --hooks-dir replaces the usual directories, whose other hooks the container may need. */
    strings hook_dirs = podman_hook_dirs(cli->arena, launcher->engine, cli->config.rootless);
    *PUSH(cli->arena, &hook_dirs) = launcher->hooks_dir.path;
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

    const struct repeat_input none = {.kind = INPUT_EMPTY};
    SCOPED_FD input =
        repeat_input_open(job->is_background && !takes_input(job) ? &none : &launcher->input, &cli->error);
    if (input < 0)
        return -1;
    if (!job->is_background)
        return child_start_on(cli->arena, command, (const int[]){input, STDOUT_FILENO, STDERR_FILENO}, &cli->error);

    SCOPED_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    close_errors(launcher);
    launcher->errors = tmpfile();
    if (!launcher->errors)
        return fail_errno(&cli->error, "cannot make a temporary file");
    return child_start_on(cli->arena, command, (const int[]){input, nothing, fileno(launcher->errors)}, &cli->error);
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
    report_list live = own_runs_live(&launcher->runs, &scratch, 0);
    struct error error;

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
            pace_keep(pace, &launcher->runs);
    }
    return child_exit_status(status);
}

/* Returns the reason for the runs that have no keeper. */
static const char *stop_counting(struct launcher *launcher, const struct job *job)
{
    if (job->is_background)
        ask_engine_about_container(launcher, "rm", "--force");
    sweep_stop_keepers(&launcher->hook.config, launcher->runs.container_id);
    return "counting was stopped by a signal while the container still ran";
}

/* A detached container outlasts the engine. A signal then stops the counting, and leaves the container alone. */
static int await_reports(struct launcher *launcher, const struct job *job, struct pace *pace)
{
    uint64_t give_up_ns = UINT64_MAX;
    const char *end_because = NULL;

    for (int pause = 1;; pause = MIN(pause * 2, 100)) {
        SCOPED_ARENA(scratch);
        int due = pace ? pace_timeout_ms(pace) : -1;
        struct sweep sweep;

        if (!own_runs_live(&launcher->runs, &scratch, 0).count)
            return 0;
        if (sweep_unkept(&launcher->hook.config, launcher->runs.container_id, end_because, &sweep,
                         &launcher->cli->error) < 0)
            return -1;
        if (sweep.failed) /* the store has no room, so the run waits in run_dir */
            return 0;
        if (sweep.finished)
            continue;
        if (launcher->interrupted)
            give_up_ns = MIN(give_up_ns, monotonic_ns() + END_TIMEOUT);
        if (job->is_background && launcher->interrupted)
            kill_container(launcher);

        bool is_told_to_stop = wait_once(launcher, 0, due < 0 ? pause : MIN(pause, due)) && !job->is_background;
        if (is_told_to_stop || monotonic_ns() >= give_up_ns)
            end_because = stop_counting(launcher, job);
        if (pace)
            pace_keep(pace, &launcher->runs);
    }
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

static void collect(struct launcher *launcher, struct job *job, struct pace *pace, int status)
{
    struct arena *arena = launcher->cli->arena;
    report_list ended = own_runs_ended(&launcher->runs, arena);

    each (found, ended) {
        struct report *report = PUSH(arena, &job->runs);
        bool is_first = found == ended.items, is_the_engines = is_first && !run_is_detached(&job->arguments);

        *report = *found;
        if (pace && is_first)
            pace_finish(pace, report);
        job_describe_run(arena, job, report);
        report->was_interrupted = launcher->interrupted;
        if (report->container.image_id && !report->container.image_digest)
            report->container.image_digest = find_digest(launcher, report->container.image_id);
        if (is_the_engines)
            report->exit_status = (unsigned)status;
        if (is_the_engines && report->exit.how == EXIT_NOT_KNOWN && status < ENGINE_FAILED)
            report->exit = (struct exit_state){EXIT_BY_CODE, .number = (unsigned)status};
    }
}

int launcher_run(struct launcher *launcher, struct job *job, struct pace *pace)
{
    SCOPED_ARENA(scratch);
    size_t served = launcher->hold.served;

    if (launcher->hook.attribution >= 0)
        own_attribution_name_neighbours(launcher->cli, &launcher->hook.config);
    launcher->runs = own_runs_begin(&scratch, &launcher->hook);

    pid_t engine = start_engine(launcher, job);
    if (engine < 0)
        return -1;

    int status = await_engine(launcher, job, pace, engine);
    uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT;
    while (launcher->is_docker && !status && launcher->hold.served == served && monotonic_ns() < deadline_ns)
        wait_once(launcher, 0, milliseconds_until(deadline_ns));
    if (await_reports(launcher, job, pace) < 0)
        return -1;
    /* The signal that ended the container may not have been read yet. */
    while (wait_once(launcher, 0, 0))
        continue;
    collect(launcher, job, pace, status);
    return status;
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
    int errors = launcher->errors ? fileno(launcher->errors) : -1;
    char tail[MOST_BYTES + 1] = "";
    off_t size = errors < 0 ? 0 : lseek(errors, 0, SEEK_END);

    if (size <= 0 || pread(errors, tail, MOST_BYTES, MAX(size - MOST_BYTES, 0)) < 0)
        return;

    strings lines = split(launcher->cli->arena, secrets_hide_output(&launcher->secrets, tail), "\r\n");
    /* A first line that was cut may end in the rest of a secret. */
    for (size_t i = MAX(excess(lines.count, MOST_LINES), size > MOST_BYTES); i < lines.count; i++)
        log_notice("| %s", lines.items[i]);
}
