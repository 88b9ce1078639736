#include "analysis/groups.h"

#include "analysis/findings.h"
#include "analysis/without_setup.h"

bool is_group_key(const char *by)
{
    SCOPED_ARENA(scratch);

    return strings_contain(split(&scratch, GROUP_KEYS, ","), by);
}

/* A pod that nothing owns is a workload of its own, and a workload without revisions is its only revision. */
static struct container group_key(const char *by, const struct container *container)
{
    struct container key = {.id = ""};

    if (same(by, "image")) {
        key.image = container->image;
        return key;
    }
    key.pod.namespace = container->pod.namespace;
    if (same(by, "workload") || same(by, "revision"))
        key.pod.workload = container->pod.workload;
    if (same(by, "revision") && key.pod.workload)
        key.pod.revision = container->pod.revision;
    if (!same(by, "namespace") && !key.pod.workload)
        key.pod.name = container->pod.name;
    return key;
}

struct group *groups_find(struct groups *groups, const struct report *report)
{
    SCOPED_ARENA(scratch);
    struct container key = group_key(groups->request.by, &report->container);
    const char **parts[] = {&key.image, &key.pod.namespace, &key.pod.workload, &key.pod.revision, &key.pod.name};
    uint64_t shape = groups->request.keeps_shapes ? sum_shape(report) : 0;
    struct text bytes = {.arena = &scratch};
    strings title = {0};

    text_append(&bytes, (const char *)&shape, groups->request.keeps_shapes ? sizeof shape : 0);
    for (size_t i = 0; i < LENGTH(parts); i++)
        text_append(&bytes, *parts[i] ?: "", strlen(*parts[i] ?: "") + 1);

    struct group **group = (struct group **)hash_map_slot(&groups->by_key, bytes.bytes, bytes.length);
    if (*group)
        return *group;
    for (size_t i = 0; i < LENGTH(parts); i++)
        if ((*parts[i] = intern(&groups->interner, *parts[i])))
            *PUSH(&scratch, &title) = *parts[i];
    key.name = intern(&groups->interner,
                      title.count ? join(&scratch, title, "/") : arena_printf(&scratch, "(no %s)", groups->request.by));
    *group = NEW(groups->interner.arena, struct group, 1);
    **group = (struct group){key, .index = groups->all.count};
    return *PUSH(groups->interner.arena, &groups->all) = *group;
}

void group_add(struct groups *groups, struct group *group, const struct report *report, enum enclosure enclosure)
{
    SCOPED_ARENA(scratch);
    struct report added = groups->request.with_setup ? *report : report_without_setup(&scratch, report);
    const finding_list findings = report_is_sum(report) ? (finding_list){0} : findings_of_whole(&scratch, report);

    group->sum = group->sum ?: sum_new_shared(&groups->interner, groups->request.only);
    if (groups->request.adds_peaks)
        sum_set_adds_peaks(group->sum);
    each (finding, findings)
        added.sum.causes |= 1U << finding->cause;
    added.started += report->duration_ns - added.duration_ns;
    sum_add_enclosed(group->sum, &added, enclosure);
    group->excludes_setup |= added.excludes_setup;
}

struct report group_result(const struct group *group)
{
    struct report sum = sum_result(group->sum, 0);

    sum.container = group->key;
    sum.excludes_setup = group->excludes_setup;
    return sum;
}
