#include "query/groups.h"

#include "analysis/findings.h"
#include "analysis/own_part.h"
#include "analysis/run_set.h"
#include "query/query.h"

#include <search.h>

struct sorting {
    struct bucket_request request;
    bool with_setup;
    struct interner interner;
    bucket_list buckets;
    void *by_key;
    uint64_t seen;
    struct run_set summed;
    struct nesting nesting;
    bool is_second_pass;
    indexes contested; /* the runs of which a later report told more than the one that was summed */
};

/* What the runs of one sum have in common. A pod that nothing owns is a workload of its own. */
static struct container bucket_key(const char *by, const struct container *container)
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
    const struct container *a = &((const struct bucket *)left)->key, *b = &((const struct bucket *)right)->key;

    return compare_parts(a->pod.name, b->pod.name)
               ?: compare_parts(a->pod.workload, b->pod.workload)
               ?: compare_parts(a->pod.namespace, b->pod.namespace) ?: compare_parts(a->image, b->image);
}

static struct bucket *new_bucket(struct sorting *sorting, struct container key)
{
    SCOPED_ARENA(scratch);
    const char **parts[] = {&key.image, &key.pod.namespace, &key.pod.workload, &key.pod.name};
    struct bucket *bucket = NEW(sorting->interner.arena, struct bucket, 1);
    strings title = {0};

    for (size_t i = 0; i < LENGTH(parts); i++) {
        *parts[i] = intern(&sorting->interner, *parts[i]);
        if (*parts[i])
            *PUSH(&scratch, &title) = *parts[i];
    }
    key.name = intern(&sorting->interner, title.count ? join(&scratch, title, "/")
                                                      : arena_printf(&scratch, "(no %s)", sorting->request.by));
    *bucket = (struct bucket){key, .sum = sum_new_among(&sorting->interner, sorting->request.listed)};
    return bucket;
}

static struct bucket *find_bucket(struct sorting *sorting, const struct container *container)
{
    const struct bucket wanted = {.key = bucket_key(sorting->request.by, container)};
    struct bucket *const *found = tfind(&wanted, &sorting->by_key, compare_keys);

    if (found)
        return *found;

    struct bucket *bucket = new_bucket(sorting, wanted.key);
    tsearch(bucket, &sorting->by_key, compare_keys);
    *PUSH(sorting->interner.arena, &sorting->buckets) = bucket;
    return bucket;
}

/* So that a row is the sum of those that "ls" would list. */
static void add_as_listed(struct bucket *bucket, const struct report *report, bool with_setup, enum enclosure enclosure)
{
    SCOPED_ARENA(scratch);
    struct report listed = with_setup ? *report : report_own_part(&scratch, report);
    finding_list findings = findings_of(&scratch, report);

    listed.started += report->duration_ns - listed.duration_ns;
    sum_add_enclosed(bucket->sum, &listed, enclosure);
    each (finding, findings)
        bucket->causes |= 1U << finding->cause;
}

static void add_to_bucket(struct sorting *sorting, const struct report *report)
{
    struct bucket *bucket = find_bucket(sorting, &report->container);
    enum enclosure enclosure = NOT_ENCLOSED;

    /* The name is interned, so it is the same pointer in both passes. */
    if (sorting->is_second_pass)
        enclosure = nesting_find(&sorting->nesting, bucket->key.name, report);
    else
        nesting_add(&sorting->nesting, bucket->key.name, report);
    if (sorting->request.listed)
        add_as_listed(bucket, report, sorting->with_setup, enclosure);
    else
        sum_add_enclosed(bucket->sum, report, enclosure);
}

static bool take(void *context, struct arena *arena, const struct report *report)
{
    struct sorting *sorting = context;
    struct run_seen seen = run_set_add(&sorting->summed, report);

    (void)arena;
    if (seen.tells_more)
        *PUSH(sorting->interner.arena, &sorting->contested) = seen.number;
    if (!seen.is_new)
        return true;
    if (sorting->request.limit && sorting->seen == sorting->request.limit)
        return false;
    sorting->seen++;
    add_to_bucket(sorting, report);
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const size_t *)a, *(const size_t *)b);
}

struct recount {
    struct sorting *sorting;
    bool *is_summed; /* for each run that the first pass took */
    report_list contested;
    struct collection collection;
};

static bool take_again(void *context, struct arena *arena, const struct report *report)
{
    struct recount *recount = context;
    struct sorting *sorting = recount->sorting;
    size_t number = run_set_add(&sorting->summed, report).number;

    if (number >= sorting->seen)
        return true;
    if (sorting->contested.count &&
        bsearch(&number, sorting->contested.items, sorting->contested.count, sizeof number, compare_numbers))
        return collect_report(&recount->collection, arena, report);
    if (!recount->is_summed[number])
        add_to_bucket(sorting, report);
    recount->is_summed[number] = true;
    return true;
}

/* A sum keeps no reports, so two rare cases take a second pass: a run with two reports that differ, and nested runs. */
static int sum_again(struct cli *cli, const struct query *query, struct sorting *sorting)
{
    struct recount recount = {sorting, .is_summed = NEW(cli->arena, bool, sorting->seen)};

    SORT(sorting->contested, compare_numbers);
    recount.collection = *COLLECTION(&recount.contested, 0, cli->arena);
    sorting->buckets.count = 0;
    sorting->is_second_pass = true;
    arena_tree_free(&sorting->by_key);
    if (query_each(&cli->config, query, take_again, &recount, &cli->error) < 0)
        return -1;

    report_list merged = reports_merge_runs(cli->arena, recount.contested);
    each (report, merged)
        add_to_bucket(sorting, report);
    return 0;
}

int buckets_fill(struct cli *cli, const struct query *query, struct bucket_request request, bucket_list *buckets)
{
    struct sorting *sorting = NEW(cli->arena, struct sorting, 1);

    *sorting = (struct sorting){request, option(cli, "with-setup"), .interner.arena = cli->arena};

    int result = query_each(&cli->config, query, take, sorting, &cli->error);
    if (result == 0 && (sorting->contested.count || sorting->nesting.has_nested))
        result = sum_again(cli, query, sorting);
    run_set_free(&sorting->summed);
    nesting_free(&sorting->nesting);
    arena_tree_free(&sorting->by_key);
    *buckets = sorting->buckets;
    return result;
}

struct report bucket_report(const struct bucket *bucket)
{
    struct report report = sum_result(bucket->sum, 0);

    report.container = bucket->key;
    return report;
}
