/* oci-perf-hook: what a container runtime calls at prestart and poststop. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "hook/supervisor.h"
#include "run/finish.h"
#include "run/keeper.h"
#include "run/record.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define HOOK_TIMEOUT (9 * SECOND / 2)
#define INPUT_TIMEOUT (2 * SECOND)

static const char usage[] =
    "Usage: oci-perf-hook [OPTION]... [prestart|createRuntime|poststop]\n"
    "\n"
    "Counts a container's perf events from its start to its stop. A container runtime calls it with\n"
    "the OCI state on standard input; \"oci-perf setup\" arranges that. Without a stage, the status\n"
    "\"stopped\" means poststop and any other prestart. It exits 0 whatever goes wrong, unless the\n"
    "configuration is \"strict\".\n"
    "\n"
    "  --config FILE  the configuration, instead of $OCI_PERF_CONFIG or /etc/oci-perf/config.json\n"
    "  --verbose      print each event's attr and each perf_event_open\n"
    "  --profile NAME the profile of a container that names none, instead of \"default\"\n"
    "  --opt-in       count only a container that has an oci-perf/ annotation\n"
    "  --series NAME  mark the run as one of a set of repeats, for which --profile overrides annotations\n"
    "\n"
    "Example:\n"
    "  runc state app | oci-perf-hook --verbose prestart\n";

struct invocation {
    const char *config, *profile, *series, *mistake;
    bool opt_in;
    enum { STAGE_BY_STATUS, STAGE_PRESTART, STAGE_POSTSTOP } stage;
    uint64_t started_ns;
};

/* Keeps at most `budget` bytes, but reads on to the end: the runtime takes a closed pipe for a failure. */
static int read_state(struct text *input, size_t budget, struct error *error)
{
    uint64_t deadline = monotonic_ns() + INPUT_TIMEOUT;
    size_t total = 0;

    text_reserve(input, 4096);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, milliseconds_until(deadline)) > 0 &&
           monotonic_ns() < deadline) {
        char surplus[4096];
        bool keep = total < budget;
        char *to = keep ? text_reserve(input, 1) : surplus;
        ssize_t got = read(STDIN_FILENO, to, keep ? input->capacity - input->length - 1 : sizeof surplus);

        if (got < 0)
            return fail_errno(error, "cannot read the container's state");
        if (!got)
            break;
        total += (size_t)got;
        input->length += keep ? (size_t)got : 0;
    }
    if (total > budget)
        return fail(error, "the container's state has %zu bytes, and the budget is %zu; raise \"max_state_bytes\"",
                    total, budget);
    return 0;
}

static void prestart(const struct invocation *invocation, struct start *start, const char *problem)
{
    struct error error, later;

    start->hook_started_ns = invocation->started_ns;
    start->series = invocation->series;
    if (start_is_unwanted(start)) {
        supervisor_release(true);
        return;
    }
    if (start->config->strict)
        supervisor_be_strict();
    if (!problem && start_counting(start, &error) == ATTACH_FAILED)
        problem = error.message;
    if (problem) {
        log_warning("container %.64s is not counted: %s", start->id, problem);
        if (start_report_skipped(start, problem, &later) < 0)
            log_warning("nor can its report be written: %s", later.message);
        supervisor_release(false);
        return;
    }

    bool has_run = start->run.dir >= 0;
    if (!start->run.keeper)
        fd_close(&start->run.dir); /* unlocked before anybody can look */
    if (!supervisor_release(true) && has_run) {
        start->run.late = "counting began late: the container was not kept waiting for a slow hook";
        if (start->run.dir < 0)
            start->run.dir = dir_open(AT_FDCWD, start->run.path);
        run_save_checkpoint(&start->run, &later);
    }
    if (start->run.keeper) {
        alarm(0);
        keeper_run(start);
    }
}

static void work(void *pointer)
{
    const struct invocation *invocation = pointer;
    struct arena arena = {0}, state_arena = {0};
    struct text input = {.arena = &state_arena};
    struct error config_error, input_error, state_error;
    const char *problem = invocation->mistake;
    struct oci_state state;
    struct config config;
    struct start start;

    umask(022);
    keeper_block_signals();
    if (config_load(&arena, invocation->config, &config, &config_error) < 0)
        problem = problem ?: config_error.message;
    if (config.verbose)
        log_set_verbose();
    if (read_state(&input, config.max_state_bytes, &input_error) < 0)
        problem = problem ?: input_error.message;
    if (oci_state_parse(&state_arena, input.bytes, input.length, &state, &state_error) < 0)
        problem = problem ?: state_error.message;

    if (invocation->stage == STAGE_POSTSTOP ||
        (invocation->stage == STAGE_BY_STATUS && same(state.status, "stopped"))) {
        if (problem)
            log_warning("%s", problem);
        if (state.id)
            finish_container(&config, state.id);
        if (!problem) /* a broken file may be hiding longer limits */
            finish_prune(&config);
        supervisor_release(true);
    } else if (!state.id) {
        log_warning("nothing is counted: %s", problem);
        if (config.strict)
            supervisor_be_strict();
        supervisor_release(false);
    } else {
        each (warning, config.warnings)
            log_warning("%s", *warning);
        bool unwanted = invocation->opt_in && !oci_has_annotation_under(&state, ANNOTATION_PREFIX);
        start_init(&arena, &config, &state, unwanted ? "off" : invocation->profile ?: "default", &start);
        if (invocation->series && invocation->profile)
            start.profile = start.run.report.profile = invocation->profile;
        arena_free(&state_arena);
        prestart(invocation, &start, problem);
    }
}

int main(int count, char **arguments)
{
    static struct invocation invocation; /* the worker outlives main */

    invocation.started_ns = clock_ns(CLOCK_BOOTTIME);
    for (int i = 1; i < count; i++) {
        const char *argument = arguments[i];

        if (same(argument, "--help") || same(argument, "-h"))
            return fputs(usage, stdout) < 0;
        if (same(argument, "--version"))
            return puts("oci-perf-hook " VERSION) < 0;
        if (same(argument, "--verbose") || same(argument, "-v")) {
            log_set_verbose();
        } else if (same(argument, "--config") && i + 1 < count) {
            invocation.config = arguments[++i];
        } else if (starts_with(argument, "--config=")) {
            invocation.config = argument + strlen("--config=");
        } else if (same(argument, "--opt-in")) {
            invocation.opt_in = true;
        } else if (same(argument, "--profile") && i + 1 < count) {
            invocation.profile = arguments[++i];
        } else if (same(argument, "--series") && i + 1 < count) {
            invocation.series = arguments[++i];
        } else if (same(argument, "prestart") || same(argument, "createRuntime")) {
            invocation.stage = STAGE_PRESTART;
        } else if (same(argument, "poststop")) {
            invocation.stage = STAGE_POSTSTOP;
        } else {
            static char mistake[256];

            snprintf(mistake, sizeof mistake,
                     "the hook does not take the argument \"%.100s\"; see oci-perf-hook --help", argument);
            invocation.mistake = mistake;
        }
    }
    log_to_syslog();
    /* Not exit: that would run destructors in memory that the worker still uses. */
    _exit(supervise(work, &invocation, HOOK_TIMEOUT));
}
