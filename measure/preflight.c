#include "measure/preflight.h"

#include "analysis/evaluate.h"
#include "analysis/side.h"
#include "base/process.h"
#include "plan/build.h"
#include "pmu/pmu.h"
#include "render/columns.h"
#include "run/meter.h"

#include <unistd.h>

#define WITHOUT_PMU "task-clock, duration_time, page-faults, context-switches or memory_anon_peak"
#define WITHOUT_PMU_OR_ROOT "task-clock, duration_time or page-faults"

/* Makes a report with the statuses that a run would have. Only a real container shows which resources work. */
static int try_source(struct context *context, const struct plan *plan, const struct source_type *type,
                      struct report *report, const char **refusal)
{
    CLEANUP(source_cache_close) struct source_cache cache = SOURCE_CACHE_EMPTY;
    SCOPED_FD pidfd = process_open(getpid());
    const struct source_target target = {.config = context->config,
                                         .plan = plan,
                                         .online = machine_online_cpus(context->machine),
                                         .pid = getpid(),
                                         .pidfd = pidfd};
    struct meter meter = meter_new(context->arena, &cache, type);

    *report = (struct report){.container.id = "", .run_id = ""};
    if (meter_attach(&meter, &target, EXTRAS_NONE, report, context->error) != ATTACH_OK)
        return -1;
    *refusal = meter_refusal(&meter, report);
    meter_read(&meter);
    meter_update(&meter, report, 0, 1);
    meter_detach(&meter);
    meter_describe_extras(context->arena, report);

    bool has_cgroup = !context->config->rootless || access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0;
    each (resource, report->resources) {
        resource->status = has_cgroup ? STATUS_COUNTED : STATUS_UNSUPPORTED;
        resource->reason = has_cgroup ? NULL : "a rootless container has a cgroup of its own only on cgroup v2";
    }
    report_evaluate(report);
    return 0;
}

static int try_profile(struct context *context, const struct profile *profile, struct report *report,
                       const char **refusal)
{
    bool follows_tasks = context->config->rootless || context->config->backend == BACKEND_TASK;
    struct plan plan;

    if (plan_build(context->machine, profile, context->config->max_events, &plan, context->error) < 0 ||
        plan_check_valid(&plan, context->error) < 0)
        return -1;
    if (!follows_tasks && try_source(context, &plan, &machine_source, report, refusal) == 0 && !*refusal)
        return 0;
    if (try_source(context, &plan, &task_source, report, refusal) < 0)
        return -1;
    /* Such as a filter that the kernel refuses. */
    each (event, report->events)
        if (event->status == STATUS_INVALID)
            return fail(context->error, "%s: %s", event->name, event->reason);
    return 0;
}

static int refuse(struct context *context, const char *what, const char *reason, const char *purpose)
{
    const char *advice = "";

    if (!pmu_cores(context->machine).count)
        advice = context->config->rootless
                     ? arena_printf(context->arena, ". Without root or a PMU, %s " WITHOUT_PMU_OR_ROOT, purpose)
                     : arena_printf(context->arena, ". Without a PMU, %s " WITHOUT_PMU, purpose);
    return fail_as_usage(context->error, "%s cannot be counted here: %s%s", what, reason, advice);
}

static const char *names_in(struct arena *arena, const struct profile *profile)
{
    strings names = {0};

    if (!same(profile->name, "custom"))
        return arena_printf(arena, "profile \"%s\"", profile->name);
    each (list, profile->events)
        *PUSH(arena, &names) = *list;
    each (metric, profile->metrics)
        *PUSH(arena, &names) = metric->name;
    return shorten(arena, join(arena, names, ","), 80);
}

int preflight_profile(struct context *context, const struct profile *profile)
{
    return preflight_named(context, profile, (strings){0}, (strings){0});
}

/* An event that is starved now, or a ratio of two zeros, may well have a value in a run. */
static bool is_refused(enum status status)
{
    return status >= STATUS_UNSUPPORTED;
}

int preflight_named(struct context *context, const struct profile *profile, strings events, strings metrics)
{
    struct profile named = {.name = "custom", .events = events};
    struct report report;
    const char *refusal;

    if (try_profile(context, profile, &report, &refusal) < 0)
        return -1;
    if (refusal)
        return refuse(context, names_in(context->arena, profile), refusal, "count");
    each (metric, report.metrics)
        each (list, metrics)
            if (is_refused(metric->status) && strings_contain(split(context->arena, *list, ", ="), metric->name))
                return refuse(context, metric->name, metric->reason, "count");
    if (!named.events.count)
        return 0;
    if (try_profile(context, &named, &report, &refusal) < 0)
        return -1;
    each (event, report.events)
        if (is_refused(event->status))
            return refuse(context, event->name, event->reason, "count");
    return 0;
}

static bool is_valid(struct context *context, const struct profile *profile)
{
    struct plan plan;
    struct error error;

    return plan_build(context->machine, profile, context->config->max_events, &plan, &error) == 0 &&
           plan_check_valid(&plan, &error) == 0;
}

static void add_by_name(struct context *context, struct profile *profile, const char *name)
{
    struct profile_metric metric = {.name = name};

    if (is_valid(context, &(struct profile){.name = "custom", .events = {&name, 1}}))
        *PUSH(context->arena, &profile->events) = name;
    else if (is_valid(context, &(struct profile){.name = "custom", .metrics = {&metric, 1}}))
        *PUSH(context->arena, &profile->metrics) = metric;
    else
        return;
    profile->name = "custom";
}

/* Returns 1 if the profile has the rule's number, 0 if not, or -1. `names` gets all of the profile's numbers. */
static int find_number(struct context *context, const struct profile *profile, const struct rule *rule,
                       struct sample *sample, strings *names)
{
    struct report report;
    struct side side = {.runs = {&report, 1}};
    const char *refusal;

    if (try_profile(context, profile, &report, &refusal) < 0)
        return -1;
    *names = sides_number_names(context->arena, (side_list){&side, 1});

    const char *name = rule_find_number(context->arena, rule, *names);
    *sample = name ? sample_of(side.runs, name) : (struct sample){0};
    return name != NULL;
}

int preflight_rules(struct context *context, struct profile *profile, rule_list rules)
{
    each (rule, rules) {
        struct rule checked = *rule;
        struct sample sample;
        strings names;
        int found = find_number(context, profile, rule, &sample, &names);

        if (found == 0) {
            add_by_name(context, profile, rule->name);
            found = find_number(context, profile, rule, &sample, &names);
        }
        if (found < 0)
            return -1;
        if (!found)
            return fail_as_usage(context->error, "--fail-if '%s': there is no event, metric or resource \"%s\"%s",
                                 rule->text, rule->name, did_you_mean(context->arena, rule->name, names));
        if (is_refused(sample.status))
            return refuse(context, arena_printf(context->arena, "--fail-if '%s': %s", rule->text, rule->name),
                          sample.reason, "gate on");
        if (rule_take_unit(&checked, sample.unit, context->error) < 0) {
            context->error->is_usage = true;
            return -1;
        }
    }
    return 0;
}
