#include "query/groups.h"

#include "analysis/findings.h"
#include "analysis/run_set.h"
#include "analysis/sum.h"
#include "analysis/without_setup.h"
#include "query/query.h"

#include <search.h>

struct group {
    struct container key;
    struct sum *sum;
    unsigned causes;     /* as in a report's `sum` */
    bool excludes_setup; /* of at least one run */
};

struct summing {
    struct grouping request;
    struct interner interner;
    LIST(struct group *) groups;
    void *by_key;
    uint64_t seen;
    struct run_set summed;
    struct nesting nesting;
    bool *is_summed;             /* in the second pass, for each run that the first pass took */
    struct collection *to_merge; /* the second pass collects the reports of `with_other_reports` here */
    indexes with_other_reports;  /* the runs of which a later report told more than the one that was summed */
};

/* What the runs of one sum have in common. A pod that nothing owns is a workload of its own. */
static struct container group_key(const char *by, const struct container *container)
{
    struct container key = {.id = ""};

    if (same(by, "image")) {
        key.image = container->image;
        return key;
    }
    key.pod.namespace = container->pod.namespace;
    if (same(by, "workload"))
        key.pod.workload = container->pod.workload;
    if (!same(by, "namespace") && !key.pod.workload)
        key.pod.name = container->pod.name;
    return key;
}

static int compare_parts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : ORDER(a != NULL, b != NULL);
}

static int compare_keys(const void *left, const void *right)
{
    const struct container *a = &((const struct group *)left)->key, *b = &((const struct group *)right)->key;

    return compare_parts(a->pod.name, b->pod.name)
               ?: compare_parts(a->pod.workload, b->pod.workload)
               ?: compare_parts(a->pod.namespace, b->pod.namespace) ?: compare_parts(a->image, b->image);
}

static struct group *find_group(struct summing *summing, const struct container *container)
{
    SCOPED_ARENA(scratch);
    const struct group wanted = {.key = group_key(summing->request.by, container)};
    struct group *const *found = tfind(&wanted, &summing->by_key, compare_keys);

    if (found)
        return *found;

    struct group *group = arena_copy(summing->interner.arena, &wanted, 1, sizeof wanted);
    struct container *key = &group->key;
    const char **parts[] = {&key->image, &key->pod.namespace, &key->pod.workload, &key->pod.name};
    strings title = {0};

    for (size_t i = 0; i < LENGTH(parts); i++) {
        *parts[i] = intern(&summing->interner, *parts[i]);
        if (*parts[i])
            *PUSH(&scratch, &title) = *parts[i];
    }
    key->name = intern(&summing->interner, title.count ? join(&scratch, title, "/")
                                                       : arena_printf(&scratch, "(no %s)", summing->request.by));
    group->sum = sum_new_shared(&summing->interner, summing->request.only);
    tsearch(group, &summing->by_key, compare_keys);
    *PUSH(summing->interner.arena, &summing->groups) = group;
    return group;
}

static void add_to_group(struct summing *summing, const struct report *report)
{
    SCOPED_ARENA(scratch);
    struct group *group = find_group(summing, &report->container);
    struct report added = summing->request.with_setup ? *report : report_without_setup(&scratch, report);
    finding_list findings = summing->request.only ? findings_of_whole(&scratch, report) : (finding_list){0};
    enum enclosure enclosure = NOT_ENCLOSED;

    if (summing->is_summed)
        enclosure = nesting_find(&summing->nesting, group->key.name, report);
    else
        nesting_add(&summing->nesting, group->key.name, report);
    added.started += report->duration_ns - added.duration_ns;
    sum_add_enclosed(group->sum, &added, enclosure);
    group->excludes_setup |= added.excludes_setup;
    each (finding, findings)
        group->causes |= 1U << finding->cause;
}

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct summing *summing = context;
    struct run_seen seen = run_set_add(&summing->summed, report);

    (void)arena;
    if (seen.tells_more)
        *PUSH(summing->interner.arena, &summing->with_other_reports) = seen.number;
    if (!seen.is_new)
        return true;
    if (summing->request.limit && summing->seen == summing->request.limit)
        return false;
    summing->seen++;
    add_to_group(summing, report);
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const size_t *)a, *(const size_t *)b);
}

static bool take_again(void *context, struct arena *arena, const struct report *report)
{
    struct summing *summing = context;
    size_t number = run_set_add(&summing->summed, report).number;

    if (number >= summing->seen)
        return true;
    if (summing->with_other_reports.count && bsearch(&number, summing->with_other_reports.items,
                                                     summing->with_other_reports.count, sizeof number, compare_numbers))
        return collect_report(summing->to_merge, arena, report);
    if (!summing->is_summed[number])
        add_to_group(summing, report);
    summing->is_summed[number] = true;
    return true;
}

/* A sum keeps no reports, so two rare cases take a second pass: a run with two reports that differ, and nested runs. */
static int sum_again(const struct config *config, const struct query *query, struct summing *summing,
                     struct error *error)
{
    struct arena *arena = summing->interner.arena;
    report_list to_merge = {0};

    SORT(summing->with_other_reports, compare_numbers);
    summing->is_summed = NEW(arena, bool, summing->seen);
    summing->to_merge = COLLECTION(&to_merge, 0, arena);
    summing->groups.count = 0;
    arena_tree_free(&summing->by_key);
    if (query_each(config, query, take_again, summing, error) < 0)
        return -1;

    report_list merged = reports_merge_runs(arena, to_merge);
    each (report, merged)
        add_to_group(summing, report);
    return 0;
}

int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping,
                   report_visitor *visit, void *context, struct error *error)
{
    SCOPED_ARENA(arena);
    struct summing summing = {grouping, .interner.arena = &arena};
    int result = query_each(config, query, take, &summing, error);

    if (result == 0 && (summing.with_other_reports.count || summing.nesting.has_nested))
        result = sum_again(config, query, &summing, error);
    run_set_free(&summing.summed);
    nesting_free(&summing.nesting);
    arena_tree_free(&summing.by_key);
    each (group, summing.groups) {
        SCOPED_ARENA(scratch);
        struct report sum = sum_result((*group)->sum, 0);

        sum.container = (*group)->key;
        sum.sum.causes = (*group)->causes;
        sum.excludes_setup = (*group)->excludes_setup;
        if (result < 0 || !visit(context, &scratch, &sum))
            break;
    }
    return result;
}
