/* Writes a comparison as JSON. docs/comparing.md lists the fields. */
#include "base/clock.h"
#include "model/stacks.h"
#include "render/formats.h"
#include "render/wording.h"
#include "store/table_codec.h"

#include <math.h>

static void put_distribution(struct json_writer *writer, const struct distribution *distribution)
{
    put_string(writer, "status", status_name(distribution->sample.status));
    put_string(writer, "reason", distribution->sample.reason);
    if (distribution->sample.bound == BOUND_UPPER)
        put_bool(writer, "upper_bound", true);
    put_double(writer, "median", distribution->median, 15);
    put_double(writer, "mean", distribution->values ? distribution->sample.mean : NAN, 15);
    put_double(writer, "min", distribution->least, 15);
    put_double(writer, "max", distribution->most, 15);
    put_u64(writer, "outliers", distribution->outliers);
    put_array(writer, "values");
    for (size_t i = 0; distribution->values && i < distribution->sample.count; i++)
        put_double(writer, NULL, distribution->values[i], 15);
    end_array(writer);
}

static void put_significance(struct json_writer *writer, const char *key, const struct change *change)
{
    if (isnan(change->estimate.margin))
        put_null(writer, key);
    else
        put_bool(writer, key, change_is_significant(change));
}

static void put_change(struct json_writer *writer, const struct change *change)
{
    put_double(writer, "change_percent", change->mean.centre, 6);
    put_double(writer, "low_percent", change->mean.low, 6);
    put_double(writer, "high_percent", change->mean.high, 6);
    put_double(writer, "typical_percent", change->typical.centre, 6);
    put_significance(writer, "significant", change);
}

static void put_rows(struct json_writer *writer, const char *key, row_list rows, size_t side,
                     const struct format_options *options)
{
    put_array(writer, key);
    each (row, rows) {
        put_object(writer, NULL);
        put_string(writer, "name", row->name);
        put_string(writer, "unit", row->unit);
        put_distribution(writer, &row->distributions[side]);
        if (side)
            put_change(writer, &row->changes[side]);
        end_object(writer);
        format_drain(writer->out, options);
    }
    end_array(writer);
}

static void put_verdict(struct json_writer *writer, const struct comparison *comparison, size_t side)
{
    finding_list findings = comparison->slowdowns[side].findings;

    put_string(writer, "verdict", side ? verdict_shown(comparison, side) : NULL);
    put_string(writer, "cause", findings.count ? cause_name(findings.items->cause) : NULL);
}

static void put_stacks(struct json_writer *writer, const struct side_stacks *stacks)
{
    const struct table *table = tables_find(stacks->tables, stacks_table.name);

    if (!table)
        return;
    put_object(writer, "stacks");
    put_u64(writer, "runs", stacks->runs);
    put_string(writer, "status", status_name(table->status));
    put_string(writer, "reason", table->reason);
    end_object(writer);
    tables_put_without_stacks(writer, stacks->tables);
}

static void put_pods(struct json_writer *writer, const struct side *side)
{
    SCOPED_ARENA(scratch);

    put_array(writer, "pods");
    each (pod, side->runs) {
        put_object(writer, NULL);
        put_string(writer, "name", pod->container.pod.name);
        put_string(writer, "node", pod->host.name);
        put_string(writer, "started", time_format(&scratch, pod->started));
        put_string(writer, "ended", time_format(&scratch, pod->ended));
        end_object(writer);
    }
    end_array(writer);
}

static void put_side(struct json_writer *writer, const struct comparison *comparison, size_t index,
                     const struct format_options *options)
{
    const struct side *side = &comparison->sides.items[index];
    const struct report *first = side->runs.items;
    const label_list labels = side_labels(comparison->arena, side);

    put_object(writer, NULL);
    put_string(writer, "side", side->letter);
    put_string(writer, "title", side->title);
    put_string(writer, "image", first->container.image);
    put_string(writer, "image_id", first->container.image_id);
    put_string(writer, "image_digest", first->container.image_digest);
    put_object(writer, "labels");
    each (label, labels)
        put_string(writer, label->key, label->value);
    end_object(writer);
    put_u64(writer, "runs", side_run_count(side));
    if (side_is_of_pods(side))
        put_pods(writer, side);
    put_verdict(writer, comparison, index);
    findings_put(writer, comparison->slowdowns[index].findings);
    put_rows(writer, "numbers", comparison->rows, index, options);
    put_array(writer, "tables");
    each (table, comparison->tables) {
        put_object(writer, NULL);
        put_string(writer, "name", table->type.name);
        put_string(writer, "title", table->type.title);
        put_rows(writer, "rows", table->rows, index, options);
        end_object(writer);
    }
    end_array(writer);
    put_stacks(writer, &comparison->stacks[index]);
    end_object(writer);
}

static void put_changes(struct json_writer *writer, const struct comparison *comparison, size_t side)
{
    put_array(writer, "changes");
    each (row, comparison->rows) {
        const struct distribution *a = row->distributions, *b = &row->distributions[side];
        const struct change *change = &row->changes[side];

        put_object(writer, NULL);
        put_string(writer, "name", row->name);
        put_double(writer, "a", a->values ? a->sample.mean : NAN, 15);
        put_double(writer, "b", b->values ? b->sample.mean : NAN, 15);
        put_string(writer, "status", status_name(MAX(a->sample.status, b->sample.status)));
        put_change(writer, change);
        put_double(writer, "noise_percent", change->estimate.margin / change->base * 100, 6);
        put_significance(writer, "exceeds_noise", change);
        end_object(writer);
    }
    end_array(writer);
}

static void put_rulings(struct json_writer *writer, const struct comparison *comparison)
{
    strings failed = {0};

    put_array(writer, "rules");
    each (ruling, comparison->judgement.rulings) {
        const char *message = ruling_shown(comparison, ruling);

        put_object(writer, NULL);
        ruling_put_members(writer, ruling);
        put_string(writer, "message", message);
        end_object(writer);
        if (ruling->outcome >= RULING_UNDECIDED)
            *PUSH(comparison->arena, &failed) = message;
    }
    end_array(writer);
    put_strings(writer, "failed", failed);
}

/* The outcome and summary are of all sides. The other fields at the top are of the second side against the first. */
void comparison_as_json(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    static const char *const outcomes[] = {
        [GATE_PASSED] = "passed", [GATE_FAILED] = "failed", [GATE_CANNOT_JUDGE] = "cannot_judge"};
    struct json_writer writer = {.out = out, .line_depth = 2};
    size_t second = comparison->sides.count > 1;

    put_object(&writer, NULL);
    put_string(&writer, "outcome", outcomes[gate_verdict(comparison)]);
    put_string(&writer, "summary", comparison_headline(comparison).sentence);
    put_verdict(&writer, comparison, second);
    put_string(&writer, "method", comparison->request.is_paired ? "rounds" : "means");
    put_bool(&writer, "with_setup", !comparison->means->excludes_setup);
    put_bool(&writer, "interrupted", comparison->request.unfinished);
    findings_put(&writer, comparison->slowdowns[second].findings);
    put_changes(&writer, comparison, second);
    put_rulings(&writer, comparison);
    put_strings(&writer, "warnings", comparison->warnings);
    writer.line_depth = 4;
    put_array(&writer, "sides");
    for (size_t side = 0; side < comparison->sides.count; side++)
        put_side(&writer, comparison, side, options);
    end_array(&writer);
    end_object(&writer);
}
