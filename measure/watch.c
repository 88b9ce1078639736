#include "measure/watch.h"

#include "analysis/interval.h"
#include "base/clock.h"
#include "base/process.h"
#include "model/copy.h"

#include <unistd.h>

struct watch watch_on_cpu(struct arena *arena, const struct watch *whole, int cpu)
{
    struct watch watch = *whole;
    event_list *events = &watch.plan.events;

    watch.only_cpu = arena_printf(arena, "CPU%d", cpu);
    events->items = arena_copy(arena, events->items, events->count, sizeof *events->items);
    each (event, *events) {
        *event = event_on_cpu(arena, event, cpu);
        if (event->per_core && event->status == STATUS_COUNTED) {
            event->status = STATUS_UNSUPPORTED;
            event->reason = "-A shows each CPU by itself, and does not add up a core's threads; leave out \"percore\"";
        }
    }
    return watch;
}

/* A user may seldom count a cgroup, but may follow the tasks of a container of their own. */
static int attach(struct context *context, struct watch *watch, struct source_target *target,
                  struct source_cache *cache)
{
    const struct subject *subject = &watch->subject;
    bool may_follow_tasks = subject->pid && !watch->only_cpu;
    enum extras extras = watch->only_cpu ? EXTRAS_NONE : may_follow_tasks ? EXTRAS_WITH_BACKEND : EXTRAS_ANYWAY;
    enum attach_result result = ATTACH_UNAVAILABLE;

    if (subject->cgroup_problem && !may_follow_tasks)
        return fail(context->error, "-A needs root, and a container with a cgroup of its own: %s",
                    subject->cgroup_problem);
    if (!subject->cgroup_problem) {
        watch->meter = meter_new(context->arena, cache, subject->cgroup.directory ? &cgroup_source : &machine_source);
        result = meter_attach(&watch->meter, target, extras, &watch->totals, context->error);
    }
    if (result == ATTACH_UNAVAILABLE && may_follow_tasks) {
        watch->meter = meter_new(context->arena, cache, &task_source);
        result = meter_attach(&watch->meter, target, extras, &watch->totals, context->error);
    }
    /* A backend that is unavailable has still said why, event by event. */
    return result == ATTACH_FAILED ? -1 : 0;
}

int watch_open(struct context *context, struct watch *watch, const struct config *config, struct source_cache *cache,
               bool wants_exit)
{
    const struct subject *subject = &watch->subject;
    const char *path = subject->cgroup.path;

    watch->pidfd = subject->pid ? process_open(subject->pid) : -1;
    watch->has_ended = watch->first_has_ended = false;
    watch->totals = (struct report){.container = subject->container,
                                    .run_id = STAT_RUN_ID,
                                    .only_cpu = watch->only_cpu,
                                    .cgroup = path           ? path + (path[1] != '\0')
                                              : subject->pid ? NULL
                                                             : ""};

    struct source_target target = {.config = config,
                                   .plan = &watch->plan,
                                   .online = machine_online_cpus(context->machine),
                                   .cgroup = subject->cgroup,
                                   .cgroup_problem = subject->cgroup_problem,
                                   .container = &subject->container,
                                   .pid = subject->pid,
                                   .pidfd = watch->pidfd,
                                   .is_running = true,
                                   .follows_all_threads = true,
                                   .wants_exit = wants_exit};
    if (attach(context, watch, &target, cache) < 0)
        return -1;
    report_describe_host(context->arena, &watch->totals);
    report_describe_cpu(context->arena, &watch->totals);
    return 0;
}

void watch_close(struct watch *watch)
{
    recorder_finish(NULL, &watch->recorder, NULL);
    meter_detach(&watch->meter);
    watch->meter.sources.count = 0;
    intervals_close(&watch->intervals);
    fd_close(&watch->pidfd);
}

const char *watch_refusal(const struct watch *watch)
{
    const struct report *report = &watch->totals;

    if (event_counts_tally_count(watch->meter.counts))
        return NULL;
    each (event, report->events)
        if (event->status >= STATUS_UNSUPPORTED && event->reason)
            return event->reason;
    return meter_refusal(&watch->meter, report);
}

void watch_start(struct arena *arena, struct watch *watch)
{
    watch->totals.started = clock_ns(CLOCK_REALTIME);
    meter_update(&watch->meter, &watch->totals, 0, 0);
    watch->at_start = report_copy(arena, &watch->totals);
}

struct report watch_report(struct arena *arena, const struct watch *watch)
{
    struct report totals = watch->totals;

    if (watch->only_cpu || (!watch->subject.cgroup.directory && !watch->subject.pid))
        totals.resources.count = 0;
    return report_since_with_timeline(arena, &totals, &watch->at_start);
}

bool watch_is_over(struct watch *watch)
{
    const char *directory = watch->subject.cgroup.directory;

    if (watch->subject.is_container)
        return meter_is_empty(&watch->meter);
    return directory && access(directory, F_OK) < 0;
}
