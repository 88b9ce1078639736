#include "model/copy.h"

#define COPY_ITEMS(arena, list) ((list).items = arena_copy(arena, (list).items, (list).count, sizeof *(list).items))

static void keep_strings(struct interner *interner, const char **const *places)
{
    for (; *places; places++)
        **places = intern(interner, **places);
}

#define KEEP(interner, ...) keep_strings(interner, (const char **const[]){__VA_ARGS__, NULL})

static void keep_number(struct interner *interner, struct number *number)
{
    KEEP(interner, &number->name, &number->unit, &number->reason);
    COPY_ITEMS(interner->arena, number->pmu_counts);
    each (on_pmu, number->pmu_counts)
        KEEP(interner, &on_pmu->pmu);
    if (number->points)
        number->points = arena_copy(interner->arena, number->points, TIMELINE_POINTS, sizeof *number->points);
}

static void keep_attribution(struct interner *interner, struct attribution *attribution)
{
    KEEP(interner, &attribution->reason);
    COPY_ITEMS(interner->arena, attribution->commands);
    COPY_ITEMS(interner->arena, attribution->waits);
    each (command, attribution->commands)
        KEEP(interner, &command->name);
    each (wait, attribution->waits)
        KEEP(interner, &wait->id, &wait->name);
}

static strings keep_list(struct interner *interner, strings list)
{
    strings kept = {0};

    each (item, list)
        *PUSH(interner->arena, &kept) = intern(interner, *item);
    return kept;
}

/* Its events, resources and metrics are its own already. */
static struct report keep_copy(struct interner *interner, struct report kept)
{
    struct container *container = &kept.container;
    const label_list labels = kept.labels;

    KEEP(interner, &container->id, &container->name, &container->image, &container->image_id, &container->image_digest);
    KEEP(interner, &container->pod.namespace, &container->pod.name, &container->pod.uid, &container->pod.workload,
         &container->pod.podman_name);
    KEEP(interner, &kept.run_id, &kept.reason, &kept.backend, &kept.profile, &kept.cgroup, &kept.series, &kept.title,
         &kept.side, &kept.only_cpu, &kept.process_key, &kept.boot.id);
    KEEP(interner, &kept.host.name, &kept.host.kernel, &kept.host.cpu);
    kept.labels = (label_list){0};
    each (label, labels)
        *PUSH(interner->arena, &kept.labels) =
            (struct label){intern(interner, label->key), intern(interner, label->value)};
    kept.notes = keep_list(interner, kept.notes);
    kept.options = keep_list(interner, kept.options);
    kept.judgement = judgement_keep(interner, kept.judgement);
    for (size_t i = 0; i < report_number_count(&kept); i++)
        keep_number(interner, report_number(&kept, i));
    each (metric, kept.metrics)
        KEEP(interner, &metric->name, &metric->pmu, &metric->unit, &metric->reason, &metric->program,
             &metric->threshold);
    keep_attribution(interner, &kept.attribution);
    return kept;
}

struct report report_keep(struct interner *interner, const struct report *report)
{
    return keep_copy(interner, report_copy(interner->arena, report));
}

struct report report_keep_totals(struct interner *interner, const struct report *report)
{
    return keep_copy(interner, report_copy_totals(interner->arena, report));
}

bool collect_report(void *context, struct arena *arena, const struct report *report)
{
    struct collection *collection = context;
    const struct report kept = report_keep(&collection->interner, report);

    (void)arena;
    *PUSH(collection->interner.arena, collection->reports) = kept;
    return collection->reports->count != collection->limit;
}
