#include "cli/watch_set.h"

/* A cgroup that is named twice is watched once. */
static struct watch *watch_of(struct cli *cli, struct stat_session *session, const struct subject *subject)
{
    each (watch, session->watches)
        if (same(watch->subject.cgroup.directory, subject->cgroup.directory) &&
            (subject->cgroup.directory || watch->subject.pid == subject->pid))
            return watch;

    struct watch *watch = PUSH(cli->arena, &session->watches);
    *watch = (struct watch){*subject, .pidfd = -1};
    return watch;
}

/* perf's -G: the first name is for the first event, and so on; an empty or missing one means the whole machine. */
static int watch_by_position(struct cli *cli, struct stat_session *session, const struct plan *plan, char *names)
{
    const char **of_group = NEW(cli->arena, const char *, (size_t)plan->groups);

    if (plan->metrics.count)
        return fail_usage(cli, "with several cgroups, -G takes only -e; for metrics use --for-each-cgroup");
    each (event, plan->events) {
        struct subject subject;

        if (subject_of_cgroup(&cli->context, names ? trim(strsep(&names, ",")) : "", &subject) < 0)
            return -1;
        const char *directory = subject.cgroup.directory ?: "";
        if (event->group >= 0 && !same(of_group[event->group] = of_group[event->group] ?: directory, directory))
            return fail_usage(cli, "-G: %s must be in the same cgroup as the rest of its group", event->name);
        struct watch *watch = watch_of(cli, session, &subject);
        *PUSH(cli->arena, &session->positions) = (size_t)(watch - session->watches.items);
        watch->plan.profile = plan->profile;
        watch->plan.groups = plan->groups;
        *PUSH(cli->arena, &watch->plan.events) = *event;
        watch->plan.events.items[watch->plan.events.count - 1].copy_of = 0; /* the other may be in another cgroup */
    }
    return names ? fail_usage(
                       cli, "-G names more cgroups than there are events; --for-each-cgroup counts every event in each")
                 : 0;
}

static int choose_subjects(struct cli *cli, struct stat_session *session, const struct plan *plan)
{
    strings patterns = split(cli->arena, join(cli->arena, option_all(cli, "for-each-cgroup"), ","), ",");
    const char *positional = option(cli, "cgroup") ? join(cli->arena, option_all(cli, "cgroup"), ",") : NULL;
    subject_list subjects = {0};
    bool names_subjects = patterns.count || cli->before_dashes || option(cli, "all");

    if (!positional && !names_subjects && option(cli, "all-cpus"))
        positional = "";
    if (!positional && !names_subjects)
        return fail_usage(cli, "name what to count: containers, --all for every one, -a for the whole machine, or "
                               "cgroups with --for-each-cgroup or -G");
    if (positional && names_subjects)
        return fail_usage(cli, "-G says by itself what to count, so name no container beside it");
    if (option(cli, "all"))
        subjects = subjects_running(&cli->context);
    if (option(cli, "all") && !subjects.count && !patterns.count && !cli->before_dashes)
        return fail(&cli->error, "this user has no running container");
    if (positional && strchr(positional, ','))
        return watch_by_position(cli, session, plan, arena_strdup(cli->arena, positional));
    if (positional && subject_of_cgroup(&cli->context, positional, PUSH(cli->arena, &subjects)) < 0)
        return -1;
    each (pattern, patterns)
        if (subjects_matching(&cli->context, *pattern, &subjects) < 0)
            return -1;
    for (size_t i = 0; i < cli->before_dashes; i++)
        if (subject_of_container(&cli->context, cli->operands.items[i],
                                 cli->before_dashes == cli->operands.count && cli->operands.count > 1,
                                 PUSH(cli->arena, &subjects)) < 0)
            return -1;
    each (subject, subjects)
        watch_of(cli, session, subject)->plan = *plan;
    return 0;
}

static void split_by_cpu(struct cli *cli, struct stat_session *session)
{
    struct arena *arena = cli->arena;
    ranges online = machine_online_cpus(&cli->machine);
    watch_list whole = session->watches;

    session->watches = (watch_list){0};
    each (watch, whole)
        each (cpu, online)
            *PUSH(arena, &session->watches) = watch_on_cpu(arena, watch, *cpu);
}

int watch_set_choose(struct cli *cli, const struct plan *plan, struct stat_session *session)
{
    if (choose_subjects(cli, session, plan) < 0)
        return -1;
    if (!option(cli, "no-aggr"))
        return 0;
    if (session->positions.count)
        return fail_usage(cli, "-A cannot go with a -G of several cgroups; use --for-each-cgroup");
    split_by_cpu(cli, session);
    return 0;
}
