#include "measure/watch.h"

#include "base/clock.h"
#include "base/process.h"
#include "source/backends.h"

#include <unistd.h>

static void keep_to_cpu(struct arena *arena, struct event *event, int cpu)
{
    *event = event_on_cpu(arena, event, cpu);
    if (event->per_core && event->status == STATUS_COUNTED) {
        event->status = STATUS_UNSUPPORTED;
        event->reason = "-A shows each CPU by itself, and does not add up a core's threads; leave out \"percore\"";
    }
}

struct watch watch_on_cpu(struct arena *arena, const struct watch *whole, int cpu)
{
    struct watch watch = *whole;
    event_list *events = &watch.plan.events;

    watch.only_cpu = arena_printf(arena, "CPU%d", cpu);
    events->items = arena_copy(arena, events->items, events->count, sizeof *events->items);
    each (event, *events)
        keep_to_cpu(arena, event, cpu);
    return watch;
}

/* A user may seldom count a cgroup, but may follow the tasks of a container of their own. */
static int attach_backend(struct cli *cli, struct watch *watch, struct source_target *target,
                          struct source_cache *cache)
{
    const struct subject *subject = &watch->subject;
    bool may_follow_tasks = subject->pid && !watch->only_cpu;
    struct source source = source_new(backend_in_process(&subject->cgroup), cli->arena, cache);
    enum attach_result result =
        subject->cgroup_problem ? ATTACH_UNAVAILABLE : source.type->attach(&source, target, &cli->error);

    if (result == ATTACH_UNAVAILABLE && may_follow_tasks) {
        target->pid = subject->pid;
        target->pidfd = watch->pidfd;
        target->follows_all_threads = true;
        source = source_new(&task_source, cli->arena, cache);
        result = source.type->attach(&source, target, &cli->error);
        target->pid = 0;
    } else if (subject->cgroup_problem) {
        return fail(&cli->error, "-A needs root, and a container with a cgroup of its own: %s",
                    subject->cgroup_problem);
    }
    /* One that is unavailable has still said why, event by event. */
    if (result == ATTACH_FAILED)
        return -1;
    *PUSH(cli->arena, &watch->meter.sources) = source;
    return 0;
}

/* The other companions go by the cgroup, and so are given no process. */
static void attach_exit_source(struct watch *watch, struct source_target target, struct source_cache *cache)
{
    const struct source backend = watch->meter.sources.items[0];
    struct source source = source_new(&exit_source, watch->meter.arena, cache);

    target.backend = &backend;
    target.pid = watch->pidfd >= 0 ? watch->subject.pid : 0;
    target.pidfd = watch->pidfd;
    if (exit_source.attach(&source, &target, &(struct error){0}) == ATTACH_OK)
        *PUSH(watch->meter.arena, &watch->meter.sources) = source;
}

int watch_open(struct cli *cli, struct watch *watch, const struct config *config, struct source_cache *cache)
{
    const struct subject *subject = &watch->subject;
    const char *path = subject->cgroup.path;
    struct source_target target = {.config = config,
                                   .plan = &watch->plan,
                                   .online = machine_online_cpus(&cli->machine),
                                   .cgroup = subject->cgroup,
                                   .cgroup_problem = subject->cgroup_problem,
                                   .container = &subject->container,
                                   .is_running = true};

    watch->meter = (struct meter){.arena = cli->arena};
    watch->pidfd = subject->pid ? process_open(subject->pid) : -1;
    watch->has_ended = watch->first_has_ended = false;
    if (attach_backend(cli, watch, &target, cache) < 0)
        return -1;
    if (!watch->only_cpu)
        companions_attach(&watch->meter.sources, &target);
    if (option(cli, "fail-if"))
        attach_exit_source(watch, target, cache);

    const struct source *backend = watch->meter.sources.items;
    watch->report = (struct report){.container = subject->container,
                                    .run_id = STAT_RUN_ID,
                                    .backend = backend->type->name,
                                    .only_cpu = watch->only_cpu,
                                    .cgroup = path           ? path + (path[1] != '\0')
                                              : subject->pid ? NULL
                                                             : ""};
    meter_describe(&watch->meter, &watch->plan, &watch->report);
    if (watch->only_cpu || (!subject->cgroup.directory && !subject->pid))
        watch->report.resources.count = 0;
    meter_describe_host(cli->arena, &watch->report);
    meter_describe_cpu(cli->arena, &watch->report);
    return 0;
}

void watch_close(struct watch *watch)
{
    meter_detach(&watch->meter);
    watch->meter.sources.count = 0;
    fd_close(&watch->pidfd);
}

const char *watch_refusal(const struct watch *watch)
{
    const struct report *report = &watch->report;

    if (meter_tally_count(&watch->meter))
        return NULL;
    each (event, report->events)
        if (event->status >= STATUS_UNSUPPORTED && event->reason)
            return event->reason;
    return meter_refusal(&watch->meter, report);
}

void watch_zero(struct arena *arena, struct watch *watch)
{
    meter_read(&watch->meter, NULL);
    meter_reset(&watch->meter);
    watch->report.started = clock_ns(CLOCK_REALTIME);
    watch->earlier = report_copy(arena, &watch->report);
}

bool watch_is_over(struct watch *watch)
{
    const char *directory = watch->subject.cgroup.directory;

    if (watch->subject.is_container)
        return meter_is_empty(&watch->meter);
    return directory && access(directory, F_OK) < 0;
}
