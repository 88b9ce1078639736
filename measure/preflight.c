#include "measure/preflight.h"

#include "analysis/side.h"
#include "base/process.h"
#include "plan/build.h"
#include "pmu/pmu.h"
#include "run/meter.h"

#include <unistd.h>

#define WITHOUT_PMU "task-clock, duration_time, page-faults, context-switches or memory_anon_peak"
#define WITHOUT_PMU_OR_ROOT "task-clock, duration_time or page-faults"

/* NULL if a container here may get the cgroup that resources are read from. */
static const char *why_no_resources(const struct cli *cli)
{
    if (cli->config.rootless && access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0)
        return "a rootless container has a cgroup of its own only on cgroup v2";
    return NULL;
}

/* A report with the statuses that a run would have. Which resources work, only a container can tell. */
static int try_source(struct cli *cli, const struct plan *plan, const struct source_type *type, struct report *report,
                      const char **refusal)
{
    CLEANUP(source_cache_close) struct source_cache cache = SOURCE_CACHE_EMPTY;
    SCOPED_FD pidfd = process_open(getpid());
    const struct source_target target = {.config = &cli->config,
                                         .plan = plan,
                                         .online = machine_online_cpus(&cli->machine),
                                         .pid = getpid(),
                                         .pidfd = pidfd};
    struct meter meter = {.arena = cli->arena};
    struct source *source = PUSH(cli->arena, &meter.sources);

    *source = source_new(type, cli->arena, &cache);
    if (type->attach(source, &target, &cli->error) != ATTACH_OK)
        return -1;
    *report = (struct report){.container.id = "", .run_id = ""};
    meter_describe(&meter, plan, report);
    *refusal = meter_refusal(&meter, report);
    meter_read(&meter, NULL);
    meter_update(&meter, report, 0, 1);
    meter_detach(&meter);

    const char *lack = why_no_resources(cli);
    each (resource, report->resources) {
        resource->status = lack ? STATUS_UNSUPPORTED : STATUS_COUNTED;
        resource->reason = lack;
    }
    report_evaluate(report);
    return 0;
}

static int try_profile(struct cli *cli, const struct profile *profile, struct report *report, const char **refusal)
{
    bool follows_tasks = cli->config.rootless || cli->config.backend == BACKEND_TASK;
    struct plan plan;

    if (plan_build(&cli->machine, profile, cli->config.max_events, &plan, &cli->error) < 0 ||
        plan_find_mistake(&plan, &cli->error) < 0)
        return -1;
    if (!follows_tasks && try_source(cli, &plan, &machine_source, report, refusal) == 0 && !*refusal)
        return 0;
    if (try_source(cli, &plan, &task_source, report, refusal) < 0)
        return -1;
    /* Such as a filter that the kernel refuses. */
    each (event, report->events)
        if (event->status == STATUS_INVALID)
            return fail(&cli->error, "%s: %s", event->name, event->reason);
    return 0;
}

static int refuse(struct cli *cli, const char *what, const char *reason, const char *purpose)
{
    const char *advice = "";

    if (!pmu_cores(&cli->machine).count)
        advice = cli->config.rootless
                     ? arena_printf(cli->arena, ". Without root or a PMU, %s " WITHOUT_PMU_OR_ROOT, purpose)
                     : arena_printf(cli->arena, ". Without a PMU, %s " WITHOUT_PMU, purpose);
    return fail_usage(cli, "%s cannot be counted here: %s%s", what, reason, advice);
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

int preflight_profile(struct cli *cli, const struct profile *profile)
{
    struct report report;
    const char *refusal;

    if (try_profile(cli, profile, &report, &refusal) < 0)
        return -1;
    return refusal ? refuse(cli, names_in(cli->arena, profile), refusal, "count") : 0;
}

/* An event that is starved now, or a ratio of two zeros, may well have a value in a run. */
static bool is_refused(enum status status)
{
    return status >= STATUS_UNSUPPORTED;
}

int preflight_named(struct cli *cli, const struct profile *profile)
{
    struct profile named = {.name = "custom", .events = option_all(cli, "events")};
    struct report report;
    const char *refusal;

    if (preflight_profile(cli, profile) < 0 || try_profile(cli, profile, &report, &refusal) < 0)
        return -1;
    each (metric, report.metrics) {
        strings lists = option_all(cli, "metrics");

        each (list, lists)
            if (is_refused(metric->status) && strings_contain(split(cli->arena, *list, ", ="), metric->name))
                return refuse(cli, metric->name, metric->reason, "count");
    }
    if (!named.events.count)
        return 0;
    if (try_profile(cli, &named, &report, &refusal) < 0)
        return -1;
    each (event, report.events)
        if (is_refused(event->status))
            return refuse(cli, event->name, event->reason, "count");
    return 0;
}

static bool is_valid(struct cli *cli, const struct profile *profile)
{
    struct plan plan;
    struct error error;

    return plan_build(&cli->machine, profile, cli->config.max_events, &plan, &error) == 0 &&
           plan_find_mistake(&plan, &error) == 0;
}

static void add_by_name(struct cli *cli, struct profile *profile, const char *name)
{
    struct profile_metric metric = {.name = name};

    if (is_valid(cli, &(struct profile){.name = "custom", .events = {&name, 1}}))
        *PUSH(cli->arena, &profile->events) = name;
    else if (is_valid(cli, &(struct profile){.name = "custom", .metrics = {&metric, 1}}))
        *PUSH(cli->arena, &profile->metrics) = metric;
    else
        return;
    profile->name = "custom";
}

static int find_number(struct cli *cli, const struct profile *profile, const struct rule *rule, struct sample *sample,
                       strings *names)
{
    struct report report;
    struct side side = {.runs = {&report, 1}};
    const char *refusal;

    if (try_profile(cli, profile, &report, &refusal) < 0)
        return -1;
    *names = sides_number_names(cli->arena, (side_list){&side, 1});

    const char *name = rule_find_number(cli->arena, rule, *names);
    *sample = name ? sample_of(side.runs, name) : (struct sample){0};
    return name != NULL;
}

int preflight_rules(struct cli *cli, struct profile *profile, rule_list rules)
{
    each (rule, rules) {
        struct rule checked = *rule;
        struct sample sample;
        strings names;
        int found = find_number(cli, profile, rule, &sample, &names);

        if (found == 0) {
            add_by_name(cli, profile, rule->name);
            found = find_number(cli, profile, rule, &sample, &names);
        }
        if (found < 0)
            return -1;
        if (!found)
            return fail_usage(cli, "--fail-if '%s': there is no event, metric or resource \"%s\"%s", rule->text,
                              rule->name, did_you_mean(cli->arena, rule->name, names));
        if (is_refused(sample.status))
            return refuse(cli, arena_printf(cli->arena, "--fail-if '%s': %s", rule->text, rule->name), sample.reason,
                          "gate on");
        if (rule_take_unit(&checked, sample.unit, &cli->error) < 0) {
            cli->is_usage_error = true;
            return -1;
        }
    }
    return 0;
}
