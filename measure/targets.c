#include "measure/targets.h"

#include "base/child.h"
#include "engine/running.h"
#include "query/latest.h"
#include "query/live.h"
#include "source/registry.h"

#include <fnmatch.h>
#include <regex.h>

static int locate(struct context *context, const char *name, struct cgroup *cgroup)
{
    if (cgroup_of_process(context->arena, NULL, 0, cgroup, context->error) < 0)
        return -1;
    cgroup->membership = NULL; /* that was this process's */
    cgroup->path = arena_printf(context->arena, "/%s", join(context->arena, split(context->arena, name, "/"), "/"));
    return cgroup_locate(context->arena, NULL, cgroup, context->error);
}

/* Turns a directory under /sys into a path in the hierarchy. Returns any other name unchanged. */
static const char *without_mount_point(struct context *context, const char *name)
{
    struct cgroup top;

    if (!starts_with(name, "/sys/") || cgroup_top(context->arena, &top, context->error) < 0 ||
        !cgroup_path_within(name, top.directory))
        return name;

    const char *path =
        arena_printf(context->arena, "%s%s", same(top.path, "/") ? "" : top.path, name + strlen(top.directory));
    return *path ? path : "/";
}

int subject_of_cgroup(struct context *context, const char *name, struct subject *subject)
{
    name = without_mount_point(context, name);
    *subject = (struct subject){.container.id = *name ? name : "all processes"};
    return *name ? locate(context, name, &subject->cgroup) : 0;
}

int subjects_matching(struct context *context, const char *pattern, subject_list *subjects)
{
    bool is_regex = strpbrk(pattern, "^$+|(") || strstr(pattern, ".*");
    struct subject subject;
    size_t found = 0;
    struct cgroup top;
    regex_t regex;

    if (subject_of_cgroup(context, pattern, &subject) == 0) {
        *PUSH(context->arena, subjects) = subject;
        return 0;
    }
    if (cgroup_top(context->arena, &top, context->error) < 0)
        return -1;

    strings paths = cgroup_walk(context->arena, &top);
    pattern = without_mount_point(context, pattern);
    pattern += *pattern == '/';
    if (is_regex && regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return fail_as_usage(context->error, "\"%s\" is not a regular expression", pattern);
    each (path, paths) {
        if ((*path)[1] &&
            (is_regex ? regexec(&regex, *path + 1, 0, NULL, 0) : fnmatch(pattern, *path + 1, FNM_PATHNAME)) == 0 &&
            subject_of_cgroup(context, *path + 1, &subject) == 0) {
            *PUSH(context->arena, subjects) = subject;
            found++;
        }
    }
    if (is_regex)
        regfree(&regex);
    return found ? 0 : fail(context->error, "no cgroup matches \"%s\"", pattern);
}

static bool fits_id(const char *id, const char *reference)
{
    enum { SHORTEST_ID = 32 };
    size_t digits = strspn(id, "0123456789abcdef");

    return same(id, reference) || (starts_with(id, reference) && digits >= SHORTEST_ID && !id[digits]);
}

/* A container's cgroup may have a child with the same id, and an earlier start may have left an empty cgroup. */
static bool is_another_container(const struct cgroup *cgroup, const char *id, const struct subject *found)
{
    if (!found->cgroup.path || !same(id, found->container.id))
        return true;
    return !cgroup_path_within(cgroup->path, found->cgroup.path) && !cgroup_is_empty(cgroup);
}

/* Returns 1 if a cgroup is named after the container, 0 if none is, or -1. */
static int by_cgroup_name(struct context *context, const char *reference, struct subject *subject)
{
    strings fitting = {0};
    struct cgroup top;

    if (cgroup_top(context->arena, &top, context->error) < 0)
        return -1;

    strings paths = cgroup_walk(context->arena, &top);
    each (path, paths) {
        const char *id = cgroup_container_id(context->arena, *path);
        struct cgroup cgroup;

        if (!fits_id(id, reference) || locate(context, *path, &cgroup) < 0 ||
            !is_another_container(&cgroup, id, subject))
            continue;
        if (fitting.count && same(id, subject->container.id) && cgroup_is_empty(&subject->cgroup))
            fitting.count--;
        subject->cgroup = cgroup;
        subject->container.id = id;
        *PUSH(context->arena, &fitting) = cgroup.path;
    }
    if (fitting.count > 1)
        return fail(context->error, "\"%s\" is ambiguous: it fits the cgroups %s", reference,
                    join(context->arena, fitting, ", "));
    return fitting.count == 1;
}

static bool names_live_cgroup(const struct report *report)
{
    const struct source_type *backend = backend_find(report->backend);

    return report->outcome == OUTCOME_RUNNING && report->cgroup && backend && backend->covers_cgroup;
}

static int subject_of_running(struct context *context, const struct running_container *running, struct subject *subject)
{
    *subject = (struct subject){running->identity.container, .pid = running->state.pid, .is_container = true};
    if (cgroup_of_container(context->arena, NULL, subject->pid, &subject->cgroup, context->error) == 0) {
        cgroup_climb_to_container(context->arena, &subject->cgroup, running->state.id);
        return 0;
    }
    subject->cgroup = (struct cgroup){0};
    subject->cgroup_problem = arena_strdup(context->arena, context->error->message);
    return context->config->rootless ? 0 : -1;
}

static bool has_container(subject_list subjects, const char *id)
{
    each (subject, subjects)
        if (same(subject->container.id, id))
            return true;
    return false;
}

subject_list subjects_running(struct context *context)
{
    running_list running = running_containers(context->arena);
    subject_list subjects = {0};
    report_list counted = {0};
    struct subject subject;

    each (container, running)
        if (subject_of_running(context, container, &subject) == 0)
            *PUSH(context->arena, &subjects) = subject;
    /* A container that was started by a bare runtime has no conmon or shim, and is known only by its run. */
    live_reports(context->arena, context->config, (struct live_options){0}, &counted, context->error);
    each (report, counted) {
        subject = (struct subject){report->container, .is_container = true};
        if (names_live_cgroup(report) && !has_container(subjects, report->container.id) &&
            locate(context, report->cgroup, &subject.cgroup) == 0)
            *PUSH(context->arena, &subjects) = subject;
    }
    return subjects;
}

int subject_of_container(struct context *context, const char *reference, bool may_be_command, struct subject *subject)
{
    static const char *const engines[] = {"podman", "docker"};
    struct report report;
    uint64_t pid;

    running_list running = running_containers(context->arena);
    *subject = (struct subject){.container.id = reference, .is_container = true};
    if (query_latest(context->arena, context->config, reference, &report, context->error) == 0 &&
        names_live_cgroup(&report)) {
        running_list counted = running_named(context->arena, running, report.container.id);

        subject->container = report.container;
        subject->pid = counted.count == 1 ? counted.items->state.pid : 0;
        return locate(context, report.cgroup, &subject->cgroup);
    }

    running_list named = running_named(context->arena, running, reference);
    if (named.count == 1)
        return subject_of_running(context, named.items, subject);

    int found = *reference ? by_cgroup_name(context, reference, subject) : 0;
    if (found)
        return MIN(found, 0);
    for (size_t i = 0; i < LENGTH(engines); i++) {
        const char *question[] = {engines[i],       "container", "inspect", "--format",
                                  "{{.State.Pid}}", "--",        reference, NULL};

        if (parse_u64(child_output(context->arena, question), &pid) && pid)
            return cgroup_of_container(context->arena, NULL, (pid_t)pid, &subject->cgroup, context->error);
    }
    if (may_be_command && program_path(context->arena, reference))
        return fail_as_usage(
            context->error,
            "no container \"%s\" is running; a command goes after \"--\", as in \"stat web -- sleep 1\"", reference);
    return fail(context->error,
                "no container \"%s\" is running under podman, Docker, CRI-O or containerd; give its id, or its cgroup "
                "with --for-each-cgroup%s",
                reference, context->config->rootless ? ". Those of root, as Docker's are, take sudo" : "");
}
