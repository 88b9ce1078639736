#include "store/history_codec.h"

#include "base/clock.h"

enum { LARGEST_HISTORY = 128 << 10, KIB = 1024 };

/* The columns that belong to no number, and the units in which they are stored. */
static const struct {
    const char *key;
    unsigned column;
    uint64_t unit;
} other_columns[] = {
    {"suspended_ms", COLUMN_SUSPENDED, MILLISECOND},
    {"cpu_limit_millicpus", COLUMN_MILLICPUS_LIMIT, 1},
    {"memory_limit_kib", COLUMN_MEMORY_LIMIT, KIB},
    {"throttled_demand", HISTORY_THROTTLED_DEMAND, 1},
};

static uint64_t stored_unit(const struct number *number)
{
    if (number->kind == KIND_PEAK)
        return KIB;
    return same(number->unit, "ns") && number->scale == 1 ? MICROSECOND : 1;
}

static uint64_t step_value(const struct history_reading *end, unsigned column, uint64_t unit)
{
    return reading_get(end, column) / unit - (column < COLUMN_MEMORY ? reading_get(end - 1, column) / unit : 0);
}

/* Zeros at the array's end are left out. */
static void put_column(struct json_writer *writer, const char *key, reading_list readings, unsigned column,
                       uint64_t unit)
{
    while (readings.count > 1 && !step_value(&readings.items[readings.count - 1], column, unit))
        readings.count--;
    put_array(writer, key);
    for (size_t i = 1; i < readings.count; i++)
        put_u64(writer, NULL, step_value(&readings.items[i], column, unit));
    end_array(writer);
}

void history_put(struct json_writer *writer, const struct report *report)
{
    SCOPED_ARENA(scratch);
    const reading_list readings = report->history.readings;
    size_t start = writer->out->length, longest_column = readings.count * sizeof "18446744073709551615";

    if (!readings.count || report->history.is_from_timeline)
        return;
    put_object(writer, "history");
    put_string(writer, "started", time_format(&scratch, report->history.started));
    if (report->history.estimates_throttling)
        put_bool(writer, "estimates_throttling", true);
    put_array(writer, "steps_us");
    for (size_t i = 1; i < readings.count; i++)
        put_u64(writer, NULL,
                readings.items[i].offset_ns / MICROSECOND - readings.items[i - 1].offset_ns / MICROSECOND);
    end_array(writer);
    for (size_t i = 0; i < LENGTH(other_columns); i++)
        put_column(writer, other_columns[i].key, readings, other_columns[i].column, other_columns[i].unit);
    put_object(writer, "resources");
    each (resource, report->resources)
        if (resource->history_column)
            put_column(writer, resource->name, readings, resource->history_column - 1, stored_unit(resource));
    end_object(writer);
    put_array(writer, "events");
    each (event, report->events) {
        if (event->history_column && writer->out->length - start + longest_column < LARGEST_HISTORY)
            put_column(writer, NULL, readings, event->history_column - 1, stored_unit(event));
        else
            put_null(writer, NULL);
    }
    end_array(writer);
    end_object(writer);
}

/* Adds `count` of `unit` to `*sum`. Returns false, for a damaged report, if that is no whole number or far too large.
 */
static bool add_amount(const struct json *count, uint64_t unit, uint64_t *sum)
{
    uint64_t value;

    if (!json_u64(count, &value) || value > (UINT64_MAX / 2 - *sum) / unit)
        return false;
    *sum += value * unit;
    return true;
}

static bool get_column(const struct json *array, reading_list readings, unsigned column, uint64_t unit)
{
    const struct json *item = json_first(array);
    uint64_t value = 0;

    for (size_t i = 1; i < readings.count; i++, item = item ? item->next : NULL) {
        value = column < COLUMN_MEMORY ? value : 0;
        if (item && !add_amount(item, unit, &value))
            return false;
        reading_set(&readings.items[i], column, value);
    }
    return json_is(array, JSON_ARRAY);
}

static reading_list get_steps(struct arena *arena, const struct json *steps)
{
    reading_list readings = {0};
    uint64_t offset_ns = 0;

    json_each (step, steps)
        readings.count++;
    if (!readings.count || readings.count > HISTORY_SLOTS + 1)
        return (reading_list){0};
    readings = (reading_list){NEW(arena, struct history_reading, readings.count + 1), 1};
    json_each (step, steps) {
        if (!add_amount(step, MICROSECOND, &offset_ns))
            return (reading_list){0};
        readings.items[readings.count++].offset_ns = offset_ns;
    }
    return readings;
}

void history_get(struct arena *arena, const struct json *root, struct report *report)
{
    const struct json *object = json_get(root, "history"), *item = json_first(json_get(object, "events"));
    struct history history = {get_steps(arena, json_get(object, "steps_us")),
                              .estimates_throttling = json_get_bool(object, "estimates_throttling")};
    unsigned column = HISTORY_FIRST_EVENT;

    if (!history.readings.count || !time_parse(json_get_string(object, "started"), &history.started))
        return;
    for (size_t i = 0; i < LENGTH(other_columns); i++)
        if (!get_column(json_get(object, other_columns[i].key), history.readings, other_columns[i].column,
                        other_columns[i].unit))
            return;
    for (enum resource i = 0; i < report->resources.count; i++) {
        struct number *resource = &report->resources.items[i];

        if (resource_column(i) < HISTORY_COLUMNS &&
            get_column(json_get(json_get(object, "resources"), resource->name), history.readings, resource_column(i),
                       stored_unit(resource)))
            resource->history_column = 1 + resource_column(i);
    }
    for (size_t i = 0; item && i < report->events.count && column < HISTORY_TOTALS; i++, item = item->next)
        if (get_column(item, history.readings, column, stored_unit(&report->events.items[i])))
            report->events.items[i].history_column = ++column;
    report->history = history;
}
