#include "query/groups.h"

#include "analysis/run_set.h"
#include "query/query.h"

struct summing {
    struct groups groups;
    uint64_t limit, seen;
    struct run_set summed;
    struct nesting nesting;
    bool *is_summed;             /* in the second pass, for each run that the first pass took */
    struct collection *to_merge; /* the second pass collects the reports of `with_other_reports` here */
    indexes with_other_reports;  /* the runs of which a later report told more than the one that was summed */
};

static void add_to_group(struct summing *summing, const struct report *report)
{
    struct group *group = groups_find(&summing->groups, report);
    enum enclosure enclosure = NOT_ENCLOSED;

    if (summing->is_summed)
        enclosure = nesting_find(&summing->nesting, group->key.name, report);
    else
        nesting_add(&summing->nesting, group->key.name, report);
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
    if (query_each(config, query, take_again, summing, error) < 0)
        return -1;

    report_list merged = reports_merge_runs(arena, to_merge);
    each (report, merged)
        add_to_group(summing, report);
    return 0;
}

int query_each_sum(const struct config *config, const struct query *query, struct grouping grouping, uint64_t limit,
                   report_visitor *visit, void *context, struct error *error)
{
    SCOPED_ARENA(arena);
    struct summing summing = {GROUPS(grouping, &arena), .limit = limit};
    int result = query_each(config, query, take, &summing, error);

    if (result == 0 && (summing.with_other_reports.count || summing.nesting.has_nested))
        result = sum_again(config, query, &summing, error);
    run_set_free(&summing.summed);
    nesting_free(&summing.nesting);
    each (group, summing.groups.all) {
        SCOPED_ARENA(scratch);
        const struct report sum = group_result(*group);

        if (result < 0 || !visit(context, &scratch, &sum))
            break;
    }
    return result;
}
