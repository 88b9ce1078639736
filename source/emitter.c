#include "source/emitter.h"

#include <math.h>

/* NaN if a counter is not known. */
static double gained_since(const struct snapshot *snapshot, struct snapshot_columns columns)
{
    double sum = 0;

    for (size_t i = columns.first; i < columns.first + columns.count; i++)
        sum += snapshot->later[i] == SNAPSHOT_UNKNOWN ? NAN : (double)snapshot->later[i];
    return sum * columns.scale;
}

bool snapshot_is_new(const struct emitter *out, const struct snapshot *snapshot)
{
    uint64_t offset_ns = excess(snapshot->at_ns, out->started_ns);

    return offset_ns > out->report->duration_ns && offset_ns < out->duration_ns;
}

void emit_timeline(struct emitter *out, struct number *number, uint64_t before, struct snapshot_columns columns)
{
    uint64_t from_ns = out->report->duration_ns, step_ns = out->report->timeline.step_ns;
    double left = (double)excess(number->count.value, before);

    number->points = number->points ?: NEW(out->arena, double, TIMELINE_POINTS);
    each (snapshot, columns.snapshots) {
        uint64_t to_ns = MAX(excess(snapshot->at_ns, out->started_ns), from_ns);
        double later = gained_since(snapshot, columns);
        if (!snapshot_is_new(out, snapshot) || isnan(later))
            continue;
        timeline_add(number->points, step_ns, from_ns, to_ns, left - MIN(left, later));
        left = MIN(left, later);
        from_ns = to_ns;
        step_ns = timeline_step(to_ns);
    }
    timeline_add(number->points, step_ns, from_ns, out->duration_ns, left);
}

void emit_number_with_snapshots(struct emitter *out, const struct number_type *type, struct measurement measured,
                                struct snapshot_columns columns)
{
    struct number *number = resources_ensure(out->arena, &out->report->resources, type, "no source has measured it");
    uint64_t before = number->count.value;

    number->count.value = measured.value;
    number->status = measured.status;
    number->reason = measured.reason;
    number->setup = measured.setup;
    number->is_upper_bound = measured.is_upper_bound;
    if (number->kind == KIND_COUNTER && measured.value)
        emit_timeline(out, number, before, columns);
}

void emit_number(struct emitter *out, const struct number_type *type, struct measurement measured)
{
    emit_number_with_snapshots(out, type, measured, (struct snapshot_columns){0});
}

struct table *emit_table(struct emitter *out, const struct table_type *type, enum status status, const char *reason)
{
    struct table *table = tables_find(out->report->tables, type->name) ?: PUSH(out->arena, &out->report->tables);

    *table = (struct table){*type, status, .reason = reason};
    return table;
}

void emit_row(struct emitter *out, struct table *table, struct table_row row)
{
    table_add_row(out->row_arena, table, row);
}
