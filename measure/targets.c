#include "measure/targets.h"

#include "base/child.h"
#include "engine/running.h"
#include "query/latest.h"
#include "query/live.h"
#include "source/backends.h"

#include <fnmatch.h>
#include <regex.h>

static int locate(struct cli *cli, const char *name, struct cgroup *cgroup)
{
    if (cgroup_of_process(cli->arena, NULL, 0, cgroup, &cli->error) < 0)
        return -1;
    cgroup->membership = NULL; /* that was this process's */
    cgroup->path = arena_printf(cli->arena, "/%s", join(cli->arena, split(cli->arena, name, "/"), "/"));
    return cgroup_locate(cli->arena, NULL, cgroup, &cli->error);
}

/* People paste directories. */
static const char *without_mount_point(struct cli *cli, const char *name)
{
    struct cgroup top;

    if (!starts_with(name, "/sys/") || cgroup_top(cli->arena, &top, &cli->error) < 0 ||
        !cgroup_path_within(name, top.directory))
        return name;

    const char *path =
        arena_printf(cli->arena, "%s%s", same(top.path, "/") ? "" : top.path, name + strlen(top.directory));
    return *path ? path : "/";
}

int subject_of_cgroup(struct cli *cli, const char *name, struct subject *subject)
{
    name = without_mount_point(cli, name);
    *subject = (struct subject){.container.id = *name ? name : "all processes"};
    return *name ? locate(cli, name, &subject->cgroup) : 0;
}

static int all_cgroups(struct cli *cli, strings *paths)
{
    struct cgroup top;

    if (cgroup_top(cli->arena, &top, &cli->error) < 0)
        return -1;
    *paths = cgroup_walk(cli->arena, &top);
    return 0;
}

int subjects_matching(struct cli *cli, const char *pattern, subject_list *subjects)
{
    bool is_regex = strpbrk(pattern, "^$+|(") || strstr(pattern, ".*");
    struct subject subject;
    size_t found = 0;
    strings paths;
    regex_t regex;

    if (subject_of_cgroup(cli, pattern, &subject) == 0) {
        *PUSH(cli->arena, subjects) = subject;
        return 0;
    }
    if (all_cgroups(cli, &paths) < 0)
        return -1;
    pattern = without_mount_point(cli, pattern);
    pattern += *pattern == '/';
    if (is_regex && regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return fail_usage(cli, "\"%s\" is not a regular expression", pattern);
    each (path, paths) {
        if ((*path)[1] &&
            (is_regex ? regexec(&regex, *path + 1, 0, NULL, 0) : fnmatch(pattern, *path + 1, FNM_PATHNAME)) == 0 &&
            subject_of_cgroup(cli, *path + 1, &subject) == 0) {
            *PUSH(cli->arena, subjects) = subject;
            found++;
        }
    }
    if (is_regex)
        regfree(&regex);
    return found ? 0 : fail(&cli->error, "no cgroup matches \"%s\"", pattern);
}

static bool fits_id(const char *id, const char *reference)
{
    enum { SHORTEST_ID = 32 };
    size_t digits = strspn(id, "0123456789abcdef");

    return same(id, reference) || (starts_with(id, reference) && digits >= SHORTEST_ID && !id[digits]);
}

/* A container's cgroup may hold another with its id, and an empty one may be left of an earlier start. */
static bool is_another_container(const struct cgroup *cgroup, const char *id, const struct subject *found)
{
    if (!found->cgroup.path || !same(id, found->container.id))
        return true;
    return !cgroup_path_within(cgroup->path, found->cgroup.path) && !cgroup_is_empty(cgroup);
}

static int by_cgroup_name(struct cli *cli, const char *reference, struct subject *subject)
{
    strings paths, fitting = {0};

    if (all_cgroups(cli, &paths) < 0)
        return -1;
    each (path, paths) {
        const char *id = cgroup_container_id(cli->arena, *path);
        struct cgroup cgroup;

        if (!fits_id(id, reference) || locate(cli, *path, &cgroup) < 0 || !is_another_container(&cgroup, id, subject))
            continue;
        if (fitting.count && same(id, subject->container.id) && cgroup_is_empty(&subject->cgroup))
            fitting.count--;
        subject->cgroup = cgroup;
        subject->container.id = id;
        *PUSH(cli->arena, &fitting) = cgroup.path;
    }
    if (fitting.count > 1)
        return fail(&cli->error, "\"%s\" is ambiguous: it fits the cgroups %s", reference,
                    join(cli->arena, fitting, ", "));
    return fitting.count == 1;
}

static bool names_live_cgroup(const struct report *report)
{
    const struct source_type *backend = backend_find(report->backend);

    return report->outcome == OUTCOME_RUNNING && report->cgroup && backend && backend->covers_cgroup;
}

static int subject_of_running(struct cli *cli, const struct running_container *running, struct subject *subject)
{
    *subject = (struct subject){running->identity.container, .pid = running->state.pid, .is_container = true};
    if (cgroup_of_container(cli->arena, NULL, subject->pid, &subject->cgroup, &cli->error) == 0) {
        cgroup_climb_to_container(cli->arena, &subject->cgroup, running->state.id);
        return 0;
    }
    subject->cgroup = (struct cgroup){0};
    subject->cgroup_problem = arena_strdup(cli->arena, cli->error.message);
    return cli->config.rootless ? 0 : -1;
}

static bool has_container(subject_list subjects, const char *id)
{
    each (subject, subjects)
        if (same(subject->container.id, id))
            return true;
    return false;
}

subject_list subjects_running(struct cli *cli)
{
    running_list running = running_containers(cli->arena);
    subject_list subjects = {0};
    report_list counted = {0};
    struct subject subject;

    each (container, running)
        if (subject_of_running(cli, container, &subject) == 0)
            *PUSH(cli->arena, &subjects) = subject;
    /* A runtime that is used by itself leaves no monitor. */
    live_reports(cli->arena, &cli->config, (struct live_options){0}, &counted, &cli->error);
    each (report, counted) {
        subject = (struct subject){report->container, .is_container = true};
        if (names_live_cgroup(report) && !has_container(subjects, report->container.id) &&
            locate(cli, report->cgroup, &subject.cgroup) == 0)
            *PUSH(cli->arena, &subjects) = subject;
    }
    return subjects;
}

int subject_of_container(struct cli *cli, const char *reference, struct subject *subject)
{
    static const char *const engines[] = {"podman", "docker"};
    struct report report;
    uint64_t pid;

    running_list running = running_containers(cli->arena);
    *subject = (struct subject){.container.id = reference, .is_container = true};
    if (query_latest(cli->arena, &cli->config, reference, &report, &cli->error) == 0 && names_live_cgroup(&report)) {
        running_list counted = running_named(cli->arena, running, report.container.id);

        subject->container = report.container;
        subject->pid = counted.count == 1 ? counted.items->state.pid : 0;
        return locate(cli, report.cgroup, &subject->cgroup);
    }

    running_list named = running_named(cli->arena, running, reference);
    if (named.count == 1)
        return subject_of_running(cli, named.items, subject);

    int found = *reference ? by_cgroup_name(cli, reference, subject) : 0;
    if (found)
        return MIN(found, 0);
    for (size_t i = 0; i < LENGTH(engines); i++) {
        const char *question[] = {engines[i],       "container", "inspect", "--format",
                                  "{{.State.Pid}}", "--",        reference, NULL};

        if (parse_u64(child_output(cli->arena, question), &pid) && pid)
            return cgroup_of_container(cli->arena, NULL, (pid_t)pid, &subject->cgroup, &cli->error);
    }
    if (cli->before_dashes == cli->operands.count && cli->operands.count > 1 && program_path(cli->arena, reference))
        return fail_usage(cli,
                          "no container \"%s\" is running; a command goes after \"--\", as in \"stat web -- sleep 1\"",
                          reference);
    return fail(&cli->error,
                "no container \"%s\" is running under podman, Docker, CRI-O or containerd; give its id, or its cgroup "
                "with --for-each-cgroup%s",
                reference, cli->config.rootless ? ". Those of root, as Docker's are, take sudo" : "");
}
