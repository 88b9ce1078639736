/* stat: counts what is already running. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/own_attribution.h"
#include "cli/targets.h"
#include "plan/build.h"
#include "report/interval.h"
#include "run/meter.h"
#include "source/backends.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

struct watch {
    struct subject subject;
    struct plan plan;
    struct meter meter;
    struct report report, earlier;
};

struct session {
    struct cli *cli;
    LIST(struct watch) watches;
    indexes positions; /* for -G, the watch of each event as written */
    struct source_cache cache;
    uint64_t started_ns;
    formatter *format;
    struct format_options options;
    int output, attribution;
    struct config config; /* that the sources get */
};

static void close_session(struct session *session)
{
    each (watch, session->watches)
        meter_detach(&watch->meter);
    source_cache_close(&session->cache);
    fd_close(&session->output);
    fd_close(&session->attribution);
}

/* A cgroup that is named twice is watched once. */
static struct watch *watch_of(struct session *session, const struct subject *subject)
{
    each (watch, session->watches)
        if (same(watch->subject.cgroup.directory, subject->cgroup.directory))
            return watch;

    struct watch *watch = PUSH(session->cli->arena, &session->watches);
    watch->subject = *subject;
    return watch;
}

/* perf's -G: the first name is for the first event, and so on; an empty or missing one means the whole machine. */
static int watch_by_position(struct session *session, const struct plan *plan, char *names)
{
    struct cli *cli = session->cli;
    const char **of_group = NEW(cli->arena, const char *, (size_t)plan->groups);

    if (plan->metrics.count)
        return fail_usage(cli, "with several cgroups, -G takes only -e; for metrics use --for-each-cgroup");
    each (event, plan->events) {
        struct subject subject;

        if (subject_of_cgroup(cli, names ? trim(strsep(&names, ",")) : "", &subject) < 0)
            return -1;
        const char *directory = subject.cgroup.directory ?: "";
        if (event->group >= 0 && !same(of_group[event->group] = of_group[event->group] ?: directory, directory))
            return fail_usage(cli, "-G: %s must be in the same cgroup as the rest of its group", event->name);
        struct watch *watch = watch_of(session, &subject);
        *PUSH(cli->arena, &session->positions) = (size_t)(watch - session->watches.items);
        watch->plan.profile = plan->profile;
        watch->plan.groups = plan->groups;
        *PUSH(cli->arena, &watch->plan.events) = *event;
    }
    return names ? fail_usage(
                       cli, "-G names more cgroups than there are events; --for-each-cgroup counts every event in each")
                 : 0;
}

static int choose_subjects(struct session *session, const struct plan *plan)
{
    struct cli *cli = session->cli;
    strings patterns = split(cli->arena, join(cli->arena, option_all(cli, "for-each-cgroup"), ","), ",");
    const char *positional = option(cli, "cgroup") ? join(cli->arena, option_all(cli, "cgroup"), ",") : NULL;
    subject_list subjects = {0};

    if ((positional != NULL) == (patterns.count || cli->before_dashes || option(cli, "all")))
        return fail_usage(cli, "name what to count: containers, --all or --for-each-cgroup, or else -G");
    if (option(cli, "all"))
        subjects = subjects_running(cli);
    if (option(cli, "all") && !subjects.count && !patterns.count && !cli->before_dashes)
        return fail(&cli->error, "this user has no running container");
    if (positional && strchr(positional, ','))
        return watch_by_position(session, plan, arena_strdup(cli->arena, positional));
    if (positional && subject_of_cgroup(cli, positional, PUSH(cli->arena, &subjects)) < 0)
        return -1;
    each (pattern, patterns)
        if (subjects_matching(cli, *pattern, &subjects) < 0)
            return -1;
    for (size_t i = 0; i < cli->before_dashes; i++)
        if (subject_of_container(cli, cli->operands.items[i], PUSH(cli->arena, &subjects)) < 0)
            return -1;
    each (subject, subjects)
        watch_of(session, subject)->plan = *plan;
    return 0;
}

static int open_watch(struct session *session, struct watch *watch)
{
    struct cli *cli = session->cli;
    const struct cgroup *cgroup = &watch->subject.cgroup;
    const struct source_target target = {.config = &session->config,
                                         .plan = &watch->plan,
                                         .online = machine_online_cpus(&cli->machine),
                                         .cgroup = *cgroup,
                                         .container = &watch->subject.container,
                                         .is_running = true};
    struct source source = source_new(backend_in_process(cgroup), cli->arena, &session->cache);

    /* One that is unavailable has still said why, event by event. */
    if (source.type->attach(&source, &target, &cli->error) == ATTACH_FAILED)
        return -1;
    watch->meter.arena = cli->arena;
    *PUSH(cli->arena, &watch->meter.sources) = source;
    companions_attach(&watch->meter.sources, &target);
    watch->report = (struct report){.container = watch->subject.container,
                                    .run_id = "stat",
                                    .backend = source.type->name,
                                    .cgroup = cgroup->path ? cgroup->path + (cgroup->path[1] != '\0') : ""};
    meter_describe(&watch->meter, &watch->plan, &watch->report);
    if (!cgroup->directory)
        watch->report.resources.count = 0;
    meter_describe_host(cli->arena, &watch->report);
    meter_describe_cpu(cli->arena, &watch->report);
    return 0;
}

/* Opening takes long and differs for each cgroup; what was counted meanwhile is dropped. */
static int begin(struct session *session)
{
    struct cli *cli = session->cli;
    bool counts = false;

    each (watch, session->watches) {
        if (open_watch(session, watch) < 0)
            return -1;
        counts |= meter_tally_count(&watch->meter) > 0;
        counts |= !watch->report.events.count && !meter_refusal(&watch->meter, &watch->report);
    }
    if (!counts)
        return fail(&cli->error, "nothing can be counted: %s",
                    meter_refusal(&session->watches.items->meter, &session->watches.items->report)
                        ?: "no event needs a counter");
    each (watch, session->watches)
        meter_watch(&watch->meter);
    each (watch, session->watches) {
        meter_read(&watch->meter, NULL);
        meter_reset(&watch->meter);
        watch->report.started = clock_ns(CLOCK_REALTIME);
        watch->earlier = report_copy(cli->arena, &watch->report);
    }
    session->started_ns = monotonic_ns();
    return 0;
}

static void take_reading(struct session *session)
{
    uint64_t elapsed = monotonic_ns() - session->started_ns;

    each (watch, session->watches)
        meter_read(&watch->meter, NULL);
    each (watch, session->watches)
        meter_update(&watch->meter, &watch->report, session->started_ns, elapsed);
}

/* What reads perf's lines may go by their order. */
static report_list in_written_order(struct arena *arena, indexes positions, report_list by_cgroup)
{
    report_list lines = {0};

    each (position, positions) {
        struct report *line = PUSH(arena, &lines);

        *line = by_cgroup.items[*position];
        line->events.count = 1;
        by_cgroup.items[*position].events.items++;
    }
    return lines;
}

static int print(struct session *session, bool as_interval)
{
    SCOPED_ARENA(scratch);
    struct text text = {.arena = &scratch};
    report_list reports = {0};

    each (watch, session->watches) {
        *PUSH(&scratch, &reports) =
            as_interval ? report_since(&scratch, &watch->report, &watch->earlier) : watch->report;
        watch->earlier.duration_ns = watch->report.duration_ns;
        for (size_t i = 0; i < report_number_count(&watch->report); i++)
            *report_number(&watch->earlier, i) = *report_number(&watch->report, i);
        session->options.timestamp = as_interval ? (double)watch->report.duration_ns / SECOND : 0;
    }
    if (as_interval && session->format == format_table)
        text_printf(&text, "%s── %.3f s\n", session->options.continued ? "\n" : "", session->options.timestamp);
    /* Beside perf stat, these have a line for each event that was asked for, and no other. */
    bool is_perfs = session->format == format_perf_csv || session->format == format_perf_json;
    each (report, reports)
        if (is_perfs && option(session->cli, "events"))
            report->resources.count = 0;
    if (session->positions.count && reports.count && is_perfs)
        reports = in_written_order(&scratch, session->positions, reports);
    session->format(&text, reports, &session->options);
    session->options.continued = true;
    return write_all(session->output, text.bytes, text.length) < 0
               ? fail_errno(&session->cli->error, "cannot write the counts")
               : 0;
}

/* Returns the command's exit status. */
static int count_until_end(struct session *session, int signals, pid_t child, uint64_t interval_ns)
{
    for (int status = 0;;) {
        uint64_t elapsed = monotonic_ns() - session->started_ns,
                 step = interval_ns ?: MIN(timeline_step(elapsed + 1), 10 * SECOND);
        struct signalfd_siginfo received = {0};

        if (poll(&(struct pollfd){signals, POLLIN, 0}, 1,
                 milliseconds_until(session->started_ns + (elapsed / step + 1) * step)) > 0 &&
            read(signals, &received, sizeof received) > 0) {
            if (child > 0 && received.ssi_signo != SIGCHLD && received.ssi_code != SI_KERNEL)
                kill(child, (int)received.ssi_signo);
            if (child > 0 ? waitpid(child, &status, WNOHANG) != child : received.ssi_signo == SIGCHLD)
                continue;
        }
        take_reading(session);
        if ((interval_ns || received.ssi_signo) && print(session, interval_ns) < 0)
            return -1;
        if (received.ssi_signo)
            return child_exit_status(status);
    }
}

static int run(struct cli *cli)
{
    CLEANUP(close_session)
    struct session session = {.cli = cli,
                              .cache = SOURCE_CACHE_EMPTY,
                              .format = format_table,
                              .output = -1,
                              .attribution = -1,
                              .config = cli->config};
    strings command = {cli->operands.items + cli->before_dashes, cli->operands.count - cli->before_dashes};
    const char *path = option(cli, "output");
    uint64_t interval_ms = 0;
    struct profile profile;
    struct plan plan;

    if (option_format(cli, &session.format) < 0 || option_number(cli, "interval", 1, &interval_ms) < 0 ||
        option_profile(cli, &profile) < 0 ||
        plan_build(&cli->machine, &profile, cli->config.max_events, &plan, &cli->error) < 0 ||
        plan_find_mistake(&plan, &cli->error) < 0 || choose_subjects(&session, &plan) < 0)
        return -1;
    if (interval_ms && (session.format == format_html || session.format == format_prometheus))
        return fail_usage(cli, "that format is one document, and cannot take --interval");
    if (interval_ms && option(cli, "attribution"))
        return fail_usage(cli, "--attribution is for the whole time, and cannot take --interval");
    session.config.attribution = false;
    if (option(cli, "attribution")) {
        session.attribution = own_attribution_load(cli, &session.config);
        own_attribution_name_neighbours(cli, &session.config);
    }
    session.output =
        path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (session.output < 0)
        return fail_errno(&cli->error, "%s", path ?: "standard output");
    session.options.colour = wants_colour(session.output);

    SCOPED_FD signals = signals_open((const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0});
    if (begin(&session) < 0)
        return -1;
    pid_t child = command.count ? child_start(cli->arena, command, &cli->error) : 0;
    return child < 0 ? -1 : count_until_end(&session, signals, child, interval_ms * MILLISECOND);
}

const struct command stat_command = {
    "stat",
    "[CONTAINER]... [-- COMMAND]",
    "count containers or cgroups that are already running",
    "Counts running containers of any engine, or cgroups, until Ctrl-C or for as long as COMMAND runs.\nIt needs no "
    "hook, and stores nothing.",
    "oci-perf stat web db -- sleep 10\noci-perf stat --all --attribution -- sleep 5\noci-perf stat -M cache "
    "--for-each-cgroup 'machine.slice/libpod-*' -I "
    "1000\noci-perf stat -e cycles,cycles,cycles -G a,,b",
    (const struct cli_option[]){
        OPTIONS_PROFILE,
        {"all", 0, NULL, "every running container"},
        OPTION_ATTRIBUTION,
        {"for-each-cgroup", 0, "NAMES", "count everything in each cgroup: paths, globs or regular expressions"},
        {"cgroup", 'G', "NAMES", "as in perf: one cgroup for each event; an empty name is the whole machine"},
        {"interval", 'I', "MS", "print what was counted in every MS milliseconds"},
        OPTION_FORMAT,
        OPTION_OUTPUT,
        {0}},
    .run = run};
