#include "measure/launcher.h"

#include "base/child.h"
#include "base/clock.h"
#include "engine/hooks_dir.h"
#include "engine/podman_conf.h"
#include "measure/private_attribution.h"
#include "run/sweep.h"

#include <limits.h>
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
/* -D and -I count from the program's exec. They look for it this often, and give up after LONGEST_SETUP. */
#define RETRY_READING (3 * MILLISECOND)
#define LONGEST_SETUP SECOND

int launcher_choose(struct launcher *launcher, struct context *context, const char *podman, const char *docker)
{
    if (podman && docker)
        return fail_as_usage(context->error, "give --podman or --docker, but not both");
    if (!podman && !docker && !program_path(context->arena, "podman") && !program_path(context->arena, "docker"))
        return fail(context->error, "neither podman nor docker is on PATH");
    launcher->context = context;
    launcher->secrets.arena = context->arena;
    launcher->is_docker = docker || (!podman && !program_path(context->arena, "podman"));
    launcher->engine_name = launcher->is_docker ? "docker" : "podman";

    const char *command = docker ?: podman ?: launcher->engine_name;
    if (command_split(context->arena, command, &launcher->engine, NULL, context->error) < 0 || !launcher->engine.count)
        return fail_as_usage(context->error, "--%s takes a command, such as '%s --log-level error'",
                             launcher->engine_name, launcher->engine_name);
    if (*launcher->engine.items[0] == '-')
        return fail_as_usage(context->error, "--%s takes a command, as in --%s %s", launcher->engine_name,
                             launcher->engine_name, launcher->engine_name);
    return 0;
}

void launcher_set_arguments(struct launcher *launcher, struct job *job, strings words)
{
    job->arguments = run_arguments_parse(launcher->context->arena, words);
    job->shown = secrets_hide_arguments(&launcher->secrets, &job->arguments);
}

/* A background job does not get the terminal as its input. */
static bool takes_input(const struct job *job)
{
    bool is_interactive = run_flag_is_set(&job->arguments, "-i") || run_flag_is_set(&job->arguments, "--interactive");

    return is_interactive && !run_is_detached(&job->arguments) && !(job->is_background && isatty(STDIN_FILENO));
}

int launcher_check(struct launcher *launcher, const struct job *job, bool is_repeated)
{
    const struct run_arguments *arguments = &job->arguments;
    const char *restart = run_option_value(arguments, "--restart") ?: "no";

    if (is_repeated && takes_input(job) && repeat_input_check(launcher->context, true, &launcher->input) < 0)
        return -1;
    if (is_repeated && (run_option_value(arguments, "--preserve-fds") || run_option_value(arguments, "--preserve-fd")))
        return fail_as_usage(launcher->context->error,
                             "the runs would share the fds that --preserve-fds passes, and so not get the "
                             "same input; mount the file with -v instead");
    if (launcher->is_docker && docker_hold_check(arguments, launcher->context->error) < 0) {
        launcher->context->error->is_usage = true;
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
    fd_close(&launcher->hook.attribution);
    recorder_finish(NULL, &launcher->recorder, NULL);
    /* In the reverse order of opening, since each directory's remover holds the pipes of the earlier ones. */
    docker_hold_close(&launcher->hold);
    temporary_directory_close(&launcher->hooks_dir);
    temporary_directory_close(&launcher->recorder_dir);
    fd_close(&launcher->signals);
    close_errors(launcher);
    intervals_close(&launcher->intervals);
}

static int open_temporary_directory(struct context *context, struct temporary_directory *directory)
{
    const char *parent = getenv("TMPDIR");
    const char *prefix = arena_printf(context->arena, "%s/oci-perf-run.", parent && *parent == '/' ? parent : "/tmp");

    return temporary_directory_open(context->arena, prefix, directory, context->error);
}

static int set_up_podman(struct launcher *launcher)
{
    struct context *context = launcher->context;
    struct text hook = hooks_dir_file(context->arena, &launcher->hook.call, true);

    if (open_temporary_directory(context, &launcher->hooks_dir) < 0 ||
        file_install(arena_printf(context->arena, "%s/" HOOK_FILE, launcher->hooks_dir.path), &hook, context->error) <
            0)
        return -1;

    /* --hooks-dir replaces the usual directories, whose other hooks the container may need. */
    strings hook_dirs = podman_hook_dirs(context->arena, launcher->engine, context->config->rootless);
    *PUSH(context->arena, &hook_dirs) = launcher->hooks_dir.path;
    each (hook_dir, hook_dirs)
        if (access(*hook_dir, R_OK) == 0)
            *PUSH(context->arena, &launcher->engine) = arena_printf(context->arena, "--hooks-dir=%s", *hook_dir);
    return 0;
}

int launcher_open(struct launcher *launcher, const struct profile *profile, bool wants_attribution,
                  bool may_record_stacks)
{
    struct context *context = launcher->context;

    launcher->signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, 0});
    if (private_hook_open(context, profile, wants_attribution, &launcher->hook) < 0)
        return -1;
    if (may_record_stacks) {
        if (open_temporary_directory(context, &launcher->recorder_dir) < 0)
            return -1;
        *PUSH(context->arena, &launcher->hook.call.arguments) = "--recorder-dir";
        *PUSH(context->arena, &launcher->hook.call.arguments) = launcher->recorder_dir.path;
    }
    if (!launcher->is_docker)
        return set_up_podman(launcher);
    launcher->hold.arena = context->arena;
    launcher->hold.docker = launcher->engine;
    return docker_hold_open(&launcher->hold, context->config, context->error);
}

strings launcher_engine_command(struct launcher *launcher, strings words)
{
    strings command = {0};

    each (word, launcher->engine)
        *PUSH(launcher->context->arena, &command) = *word;
    each (word, words)
        *PUSH(launcher->context->arena, &command) = *word;
    return command;
}

static void add_job_words(struct arena *arena, const struct job *job, strings *command)
{
    const strings words = job->arguments.words;
    size_t options = words.count - job->arguments.job.count;

    options -= options && same(words.items[options - 1], "--");
    for (size_t i = 0; i < options; i++)
        *PUSH(arena, command) = words.items[i];
    each (word, job->extra_options)
        *PUSH(arena, command) = *word;
    for (size_t i = options; i < words.count; i++)
        *PUSH(arena, command) = words.items[i];
}

static pid_t start_engine(struct launcher *launcher, const struct job *job)
{
    struct context *context = launcher->context;
    strings command = launcher_engine_command(launcher, STRINGS("run"));

    if (launcher->is_docker && docker_hold_add_options(&launcher->hold, &job->arguments, &command, context->error) < 0)
        return -1;
    add_job_words(context->arena, job, &command);

    const struct repeat_input none = {.kind = INPUT_EMPTY};
    SCOPED_FD input =
        repeat_input_open(job->is_background && !takes_input(job) ? &none : &launcher->input, context->error);
    if (input < 0)
        return -1;
    if (!job->is_background)
        return child_start_on(context->arena, command, (const int[]){input, STDOUT_FILENO, STDERR_FILENO},
                              context->error);

    SCOPED_FD nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    close_errors(launcher);
    launcher->errors = tmpfile();
    if (!launcher->errors)
        return fail_errno(context->error, "cannot make a temporary file");
    return child_start_on(context->arena, command, (const int[]){input, nothing, fileno(launcher->errors)},
                          context->error);
}

/* Returns the signal that arrived, or 0. Forwards it to `engine`, unless the terminal has sent it to both. */
static int wait_once(struct launcher *launcher, pid_t engine, int wait_ms)
{
    struct pollfd waits[] = {{launcher->signals, POLLIN, 0}, {launcher->hold.listener, POLLIN, 0}};
    struct signalfd_siginfo received;

    poll(waits, LENGTH(waits), wait_ms);
    if (waits[1].revents)
        docker_hold_serve(&launcher->hold, &launcher->hook);
    if (!waits[0].revents || read(launcher->signals, &received, sizeof received) < 0 || received.ssi_signo == SIGCHLD)
        return 0;
    launcher->interrupted |= received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2;
    if (engine > 0 && received.ssi_code != SI_KERNEL)
        kill(engine, (int)received.ssi_signo);
    return (int)received.ssi_signo;
}

/* Kills or removes the launched container. As process 1, most programs ignore SIGINT. */
static void end_container(struct launcher *launcher, bool removes)
{
    SCOPED_ARENA(scratch);
    report_list live = private_hook_live_runs(&launcher->hook, &scratch, 0);

    each (report, live) {
        const char *id = report->container.id;
        strings command =
            launcher_engine_command(launcher, removes ? STRINGS("rm", "--force", id) : STRINGS("kill", id));

        child_run(command, (struct child_streams){0}, monotonic_ns() + 10 * SECOND, &(struct error){0});
    }
}

static void take_reading(struct launcher *launcher, const struct report *reading)
{
    SCOPED_ARENA(scratch);
    struct text text = {.arena = &scratch};
    struct report interval;

    if (!intervals_take(&launcher->intervals, &scratch, reading, &interval))
        return;
    printer_add_interval(launcher->printer, &text, (report_list){&interval, 1},
                         launcher->intervals.previous.duration_ns);
    write_all(STDERR_FILENO, text.bytes, text.length);
}

/* For poll: until the next reading for -D or -I, but at most `longest_ms` unless that is negative. */
static int timeout_ms(const struct launcher *launcher, int longest_ms)
{
    if (launcher->reading_due_ns == UINT64_MAX)
        return longest_ms;
    return MIN(milliseconds_until(launcher->reading_due_ns), longest_ms < 0 ? INT_MAX : longest_ms);
}

static void read_if_due(struct launcher *launcher)
{
    SCOPED_ARENA(scratch);
    uint64_t asked_ns = monotonic_ns();

    if (asked_ns < launcher->reading_due_ns)
        return;
    launcher->reading_due_ns = asked_ns + RETRY_READING;

    const struct report *live = private_hook_live_runs(&launcher->hook, &scratch, SECOND / 2).items;
    if (!live || live->outcome != OUTCOME_RUNNING || (!live->setup.is_known && live->duration_ns <= LONGEST_SETUP))
        return;
    if (live->duration_ns >= intervals_due_ns(&launcher->intervals, live))
        take_reading(launcher, live);

    uint64_t due_ns = intervals_due_ns(&launcher->intervals, live);
    launcher->reading_due_ns = due_ns == UINT64_MAX ? due_ns : asked_ns + excess(due_ns, live->duration_ns);
}

/* Prints the last interval, and subtracts the delay. */
static void finish_intervals(struct launcher *launcher, struct report *report)
{
    if (report->outcome == OUTCOME_PARTIAL && launcher->printer->is_as_perf)
        log_notice("the run is partial: %s", report->reason);
    if (!intervals_in_delay(&launcher->intervals))
        take_reading(launcher, report);
    intervals_remove_delay(&launcher->intervals, launcher->context->arena, report);
}

static int await_engine(struct launcher *launcher, const struct job *job, pid_t engine)
{
    int status = 0;

    for (unsigned attempts = 0; waitpid(engine, &status, WNOHANG) == 0;) {
        bool is_killing = job->is_background && launcher->interrupted;

        if (is_killing)
            end_container(launcher, false);
        if (is_killing && ++attempts >= KILL_ATTEMPTS)
            kill(engine, SIGTERM);
        wait_once(launcher, job->is_background ? 0 : engine, timeout_ms(launcher, is_killing ? KILL_PERIOD_MS : -1));
        read_if_due(launcher);
    }
    return child_exit_status(status);
}

/* Stops the container's keepers. Returns the reason with which to end its runs that have no keeper. */
static const char *stop_counting(struct launcher *launcher, const struct job *job)
{
    if (job->is_background)
        end_container(launcher, true);
    sweep_stop_keepers(&launcher->hook.config, launcher->hook.container_id);
    return "counting was stopped by a signal while the container still ran";
}

/* A detached container outlasts the engine. A signal then stops the counting, and leaves the container alone. */
static int await_reports(struct launcher *launcher, const struct job *job)
{
    uint64_t give_up_ns = UINT64_MAX;
    const char *end_because = NULL;

    for (int pause = 1;; pause = MIN(pause * 2, 100)) {
        SCOPED_ARENA(scratch);
        struct sweep sweep;

        if (!private_hook_live_runs(&launcher->hook, &scratch, 0).count)
            return 0;
        if (sweep_finish(&launcher->hook.config, launcher->hook.container_id, end_because, &sweep,
                         launcher->context->error) < 0)
            return -1;
        if (sweep.failed) /* the store has no room, so the run waits in run_dir */
            return 0;
        if (sweep.finished)
            continue;
        if (launcher->interrupted)
            give_up_ns = MIN(give_up_ns, monotonic_ns() + END_TIMEOUT);
        if (job->is_background && launcher->interrupted)
            end_container(launcher, false);

        bool is_told_to_stop = wait_once(launcher, 0, timeout_ms(launcher, pause)) && !job->is_background;
        if (is_told_to_stop || monotonic_ns() >= give_up_ns)
            end_because = stop_counting(launcher, job);
        read_if_due(launcher);
    }
}

/* Asks the engine for the image's digest, because the files that the hook reads have only its id. */
static const char *find_digest(struct launcher *launcher, const char *image_id)
{
    struct arena *arena = launcher->context->arena;
    const char *digest = label_value(launcher->digests, image_id);

    if (!digest) {
        const char *format =
            launcher->is_docker ? "--format={{range .RepoDigests}}{{.}} {{end}}" : "--format={{.Digest}}";
        strings command = launcher_engine_command(launcher, STRINGS("image", "inspect", format, image_id));
        struct text answer = {.arena = arena};

        child_run(command, (struct child_streams){.output = &answer}, monotonic_ns() + 10 * SECOND, &(struct error){0});

        strings digests = split(arena, text_string(&answer), " \n");
        digest = digests.count ? digests.items[0] : "";
        *PUSH(arena, &launcher->digests) = (struct label){image_id, digest};
    }
    return digest_from_reference(arena, digest);
}

static void collect(struct launcher *launcher, struct job *job, int status)
{
    struct arena *arena = launcher->context->arena;
    report_list ended = private_hook_collect(&launcher->hook);

    each (found, ended) {
        struct report *report = PUSH(arena, &job->runs);
        bool is_first = found == ended.items, has_engine_status = is_first && !run_is_detached(&job->arguments);

        *report = *found;
        if (launcher->printer && is_first && report->outcome != OUTCOME_SKIPPED)
            finish_intervals(launcher, report);
        if (job->stacks && is_first && report->outcome != OUTCOME_SKIPPED)
            recorder_finish(arena, &launcher->recorder, report);
        job_describe_run(arena, job, report);
        report->was_interrupted = launcher->interrupted;
        if (report->container.image_id && !report->container.image_digest)
            report->container.image_digest = find_digest(launcher, report->container.image_id);
        if (has_engine_status)
            report->exit_status = (unsigned)status;
        if (has_engine_status && report->exit.how == EXIT_NOT_KNOWN && status < ENGINE_FAILED)
            report->exit = (struct exit_state){EXIT_BY_CODE, .number = (unsigned)status};
    }
}

int launcher_run(struct launcher *launcher, struct job *job, struct printer *printer)
{
    SCOPED_ARENA(scratch);
    size_t served = launcher->hold.served;

    intervals_close(&launcher->intervals);
    launcher->intervals.printer = launcher->printer = printer;
    launcher->reading_due_ns = printer && (printer->delay_ns || printer->interval_ns) ? 0 : UINT64_MAX;
    if (launcher->hook.attribution >= 0)
        private_attribution_name_neighbours(launcher->context, &launcher->hook.config);
    if (job->stacks)
        recorder_start(launcher->context->arena, &launcher->recorder, job->stacks,
                       (struct recorder_subject){.socket_directory = launcher->recorder_dir.path});
    private_hook_begin_launch(&launcher->hook, &scratch);

    pid_t engine = start_engine(launcher, job);
    if (engine < 0)
        return -1;

    int status = await_engine(launcher, job, engine);
    uint64_t deadline_ns = monotonic_ns() + CONNECT_TIMEOUT;
    while (launcher->is_docker && !status && launcher->hold.served == served && monotonic_ns() < deadline_ns)
        wait_once(launcher, 0, milliseconds_until(deadline_ns));
    if (await_reports(launcher, job) < 0)
        return -1;
    /* The signal that ended the container may not have been read yet. */
    while (wait_once(launcher, 0, 0))
        continue;
    collect(launcher, job, status);
    recorder_finish(NULL, &launcher->recorder, NULL);
    return status;
}

const char *launcher_explain(struct launcher *launcher, const struct job *job, int status)
{
    struct arena *arena = launcher->context->arena;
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

    strings lines = split(launcher->context->arena, secrets_hide_output(&launcher->secrets, tail), "\r\n");
    /* A truncated first line may hold the end of a secret, which would not be recognised. */
    for (size_t i = MAX(excess(lines.count, MOST_LINES), size > MOST_BYTES); i < lines.count; i++)
        log_notice("| %s", lines.items[i]);
}
