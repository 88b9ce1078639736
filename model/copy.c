#include "model/copy.h"

#define COPY_ITEMS(arena, list) ((list).items = arena_copy(arena, (list).items, (list).count, sizeof *(list).items))
#define INTERN(interner, ...) intern_each(interner, (const char **const[]){__VA_ARGS__, NULL})

static void intern_each(struct interner *interner, const char **const *members)
{
    for (; *members; members++)
        **members = intern(interner, **members);
}

struct report report_copy(struct arena *arena, const struct report *report)
{
    struct report copy = *report;

    COPY_ITEMS(arena, copy.events);
    COPY_ITEMS(arena, copy.events_by_name);
    COPY_ITEMS(arena, copy.resources);
    COPY_ITEMS(arena, copy.metrics);
    COPY_ITEMS(arena, copy.tables);
    COPY_ITEMS(arena, copy.stack_rounds.tables);
    each (event, copy.events)
        COPY_ITEMS(arena, event->pmu_counts);
    return copy;
}

void report_drop_timeline(struct report *copy)
{
    copy->timeline = (struct timeline){0};
    copy->history = (struct history){0};
    for (size_t i = 0; i < report_number_count(copy); i++)
        report_number(copy, i)->points = NULL;
}

void report_drop_stacks(struct report *copy)
{
    size_t kept = 0;

    each (table, copy->tables)
        if (!table->type.has_stacks)
            copy->tables.items[kept++] = *table;
    copy->tables.count = kept;
    copy->stack_rounds.count = copy->stack_rounds.tables.count = 0;
}

static void intern_number(struct interner *interner, struct number *number)
{
    INTERN(interner, &number->name, &number->unit, &number->reason, &number->description);
    each (on_pmu, number->pmu_counts)
        INTERN(interner, &on_pmu->pmu);
    if (number->points)
        number->points = arena_copy(interner->arena, number->points, TIMELINE_POINTS, sizeof *number->points);
}

struct report report_intern(struct interner *interner, const struct report *report)
{
    struct report interned = report_copy(interner->arena, report), *copy = &interned;

    intern_fields(interner, container_fields, &copy->container);
    intern_fields(interner, pod_fields, &copy->container);
    intern_fields(interner, run_fields, copy);
    intern_fields(interner, host_fields, copy);
    copy->judgement = judgement_intern(interner, copy->judgement);
    COPY_ITEMS(interner->arena, copy->history.readings);
    COPY_ITEMS(interner->arena, copy->demand.histogram);
    COPY_ITEMS(interner->arena, copy->sum.periods);
    incidents_intern(interner, &copy->incidents);
    copy->labels = (label_list){0};
    each (label, report->labels)
        *PUSH(interner->arena, &copy->labels) =
            (struct label){intern(interner, label->key), intern(interner, label->value)};
    for (size_t i = 0; i < report_number_count(copy); i++)
        intern_number(interner, report_number(copy, i));
    each (metric, copy->metrics)
        INTERN(interner, &metric->name, &metric->pmu, &metric->unit, &metric->reason, &metric->program,
               &metric->threshold);
    each (table, copy->tables)
        table_intern(interner, table);
    each (table, copy->stack_rounds.tables)
        table_intern(interner, table);
    return interned;
}

bool collect_report(void *context, struct arena *arena, const struct report *report)
{
    struct collection *collection = context;
    const struct report copy = report_intern(&collection->interner, report);

    (void)arena;
    *PUSH(collection->interner.arena, collection->reports) = copy;
    return collection->reports->count != collection->limit;
}
