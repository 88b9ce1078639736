#include "query/groups.h"

#include "analysis/run_set.h"
#include "base/file.h"
#include "query/query.h"
#include "store/codec.h"
#include "store/store.h"

/* A whole sum takes about 7 KiB, and one for a list 1 KiB. The runs of later groups are read again, group by group. */
enum { MOST_WHOLE_SUMS = 512, MOST_SUMS_FOR_LIST = 8192 };

struct postponed_run {
    struct postponed_run *next;
    enum enclosure enclosure;
    char file[STORE_NAME_LENGTH + 1];
};

struct summing {
    struct groups groups;
    uint64_t limit, seen;
    struct run_set summed;
    struct nesting nesting;
    bool *is_summed;             /* in the second pass, for each run that the first pass took */
    struct collection *to_merge; /* the second pass collects the reports of `with_other_reports` here */
    indexes with_other_reports;  /* the runs of which a later report told more than the one that was summed */
    int store;                   /* the directory; -1 once no run can be postponed any more */
    LIST(struct postponed_run *) postponed; /* for each group, the latest to be postponed */
};

static bool postpone(struct summing *summing, const struct group *group, const struct report *report,
                     enum enclosure enclosure)
{
    SCOPED_ARENA(scratch);
    struct arena *arena = summing->groups.interner.arena;

    if (group->index < (summing->groups.request.only ? MOST_SUMS_FOR_LIST : MOST_WHOLE_SUMS) || summing->store < 0 ||
        report->outcome == OUTCOME_RUNNING || !store_has(summing->store, report))
        return false;

    struct postponed_run *run = NEW(arena, struct postponed_run, 1), **list = &summing->postponed.items[group->index];
    *run = (struct postponed_run){*list, .enclosure = enclosure};
    memcpy(run->file, store_name(&scratch, report), STORE_NAME_LENGTH);
    *list = run;
    return true;
}

static void add_to_group(struct summing *summing, const struct report *report)
{
    struct group *group = groups_find(&summing->groups, report);
    enum enclosure enclosure = NOT_ENCLOSED;

    if (summing->is_summed)
        enclosure = nesting_find(&summing->nesting, group->key.name, report);
    else
        nesting_add(&summing->nesting, group->key.name, report);
    if (group->index == summing->postponed.count)
        *PUSH(summing->groups.interner.arena, &summing->postponed) = NULL;
    if (!postpone(summing, group, report, enclosure))
        group_add(&summing->groups, group, report, enclosure);
}

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct summing *summing = context;
    struct run_seen seen = run_set_add(&summing->summed, report);

    (void)arena;
    if (seen.tells_more)
        *PUSH(summing->groups.interner.arena, &summing->with_other_reports) = seen.number;
    if (!seen.is_new)
        return true;
    if (summing->limit && summing->seen == summing->limit)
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
    struct arena *arena = summing->groups.interner.arena;
    report_list to_merge = {0};

    SORT(summing->with_other_reports, compare_numbers);
    summing->is_summed = NEW(arena, bool, summing->seen);
    summing->to_merge = COLLECTION(&to_merge, 0, arena);
    summing->groups = GROUPS(summing->groups.request, arena);
    summing->postponed.count = 0;
    if (query_each(config, query, take_again, summing, error) < 0)
        return -1;

    report_list merged = reports_merge_runs(arena, to_merge);
    summing->store = -1; /* no file has a merged report */
    each (report, merged)
        add_to_group(summing, report);
    return 0;
}

/* Returns the group with its postponed runs added. A run whose file has been removed meanwhile is left out. */
static struct group completed(struct arena *arena, const struct summing *summing, int store, struct group group)
{
    struct groups *own = NEW(arena, struct groups, 1);
    LIST(const struct postponed_run *) runs = {0};
    struct report report;

    *own = GROUPS(summing->groups.request, arena);
    for (const struct postponed_run *run = summing->postponed.items[group.index]; run; run = run->next)
        *PUSH(arena, &runs) = run;
    while (runs.count) {
        SCOPED_ARENA(scratch);
        const struct postponed_run *run = runs.items[--runs.count];

        if (report_load(&scratch, store, run->file, &report, &(struct error){0}) == 0)
            group_add(own, &group, &report, run->enclosure);
    }
    return group;
}

int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping, uint64_t limit,
                   report_visitor *visit, void *context, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_FD store = dir_open(AT_FDCWD, config->report_dir);
    struct summing summing = {GROUPS(grouping, &arena), .limit = limit, .store = store};
    int result = query_each(config, query, take, &summing, error);

    if (result == 0 && (summing.with_other_reports.count || summing.nesting.has_nested))
        result = sum_again(config, query, &summing, error);
    run_set_free(&summing.summed);
    nesting_free(&summing.nesting);
    for (size_t i = 0; result == 0 && i < summing.groups.all.count; i++) {
        SCOPED_ARENA(scratch);
        const struct group group = completed(&scratch, &summing, store, *summing.groups.all.items[i]);

        if (!group.sum)
            continue;

        const struct report sum = group_result(&group);
        if (!visit(context, &scratch, &sum))
            break;
    }
    return result;
}
