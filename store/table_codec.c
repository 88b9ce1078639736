#include "store/table_codec.h"

#include "analysis/functions.h"
#include "model/attribution.h"
#include "model/builtin_tables.h"
#include "model/number.h"

enum { MOST_TABLES = 64 };
/*
 * A stack is stored as indexes into "frames", so a small file could stand for far more text
 * than the recorder writes.
 */
enum { MOST_STACK_TEXT = 64 << 20 };

/* The different frames of all stacks, each as a stack of one frame. */
struct frame_index {
    struct hash_map numbers;
    strings frames;
};

static void put_header(struct json_writer *writer, const struct table *table)
{
    const struct table_type *type = &table->type;

    put_object(writer, NULL);
    if (builtin_table_type(type->name)) {
        put_string(writer, "name", type->name);
    } else {
        put_fields(writer, table_type_fields, type);
        put_array(writer, "columns");
        for (size_t i = 0; i < TABLE_MOST_COLUMNS && type->columns[i]; i++)
            put_string(writer, NULL, type->columns[i]);
        end_array(writer);
    }
    put_string(writer, "status", status_name(table->status));
    put_string(writer, "reason", table->reason);
    end_object(writer);
}

static void put_stack(struct json_writer *writer, const char *key, const char *stack, struct frame_index *index)
{
    struct arena *arena = index->numbers.arena;

    put_array(writer, key);
    for (size_t length; stack && *stack; stack += length) {
        length = strcspn(stack, "\n") + 1;

        void **slot = hash_map_slot(&index->numbers, stack, length);
        if (!*slot) {
            *slot = arena_copy(arena, &index->frames.count, 1, sizeof index->frames.count);
            *PUSH(arena, &index->frames) = arena_strndup(arena, stack, length);
        }
        put_u64(writer, NULL, *(const size_t *)*slot);
    }
    end_array(writer);
}

static void put_rows(struct json_writer *writer, const struct table *table, struct frame_index *index)
{
    SCOPED_ARENA(scratch);
    const struct table_type *type = &table->type;
    const struct table ranked = table_ranked(&scratch, table);

    if (!status_has_value(table->status)) {
        put_null(writer, type->name);
        return;
    }
    put_array(writer, type->name);
    each (row, ranked.rows) {
        put_object(writer, NULL);
        for (size_t i = 0; i < TABLE_MOST_COLUMNS && type->columns[i]; i++) {
            if (type->has_stacks && i == STACK_FRAMES)
                put_stack(writer, type->columns[i], row->cells[i], index);
            else
                put_string(writer, type->columns[i], row->cells[i]);
        }
        put_u64(writer, type->value_name, row->value);
        end_object(writer);
    }
    end_array(writer);
}

static void put_frame_members(struct json_writer *writer, const struct frame *frame, const char *name)
{
    put_string(writer, "name", name);
    put_string(writer, "object", frame->object);
    put_string(writer, "source", frame->source);
    put_string(writer, "kind", frame_kind_name(frame->kind));
}

static void put_frames(struct json_writer *writer, const struct frame_index *index)
{
    put_array(writer, "frames");
    each (text, index->frames) {
        const struct frame *frame = stack_frames(index->numbers.arena, *text).items;

        put_object(writer, NULL);
        put_frame_members(writer, frame, frame->name);
        end_object(writer);
    }
    end_array(writer);
}

static void add_top_by_time(struct arena *arena, const struct stack_set *set, function_list *functions)
{
    const function_list by_time = stack_set_top(arena, set, 1, MOST_LISTED_FUNCTIONS);
    bool *is_listed = NEW(arena, bool, set->functions.count);

    each (function, *functions)
        is_listed[(*function)->index] = true;
    each (function, by_time)
        if (!is_listed[(*function)->index])
            *PUSH(arena, functions) = *function;
}

/* Like the findings, these follow from the rest of the report, and are not read back. */
static void put_functions(struct json_writer *writer, table_list tables)
{
    SCOPED_ARENA(scratch);
    const struct table *by_time = tables_find_measured(tables, &stacks_table), *main = tables_main_stacks(tables);
    const struct stack_set set = stack_set_of(&scratch, main, by_time);
    function_list functions = stack_set_top(&scratch, &set, 0, MOST_LISTED_FUNCTIONS);

    if (!by_time) {
        put_null(writer, "functions");
        return;
    }
    if (main != by_time)
        add_top_by_time(&scratch, &set, &functions);
    put_array(writer, "functions");
    each (item, functions) {
        const struct function *function = *item;

        put_object(writer, NULL);
        put_frame_members(writer, &function->frame, frame_label(&scratch, &function->frame));
        put_u64(writer, "self_ns", count_round(function->self[1]));
        put_u64(writer, "total_ns", count_round(function->total[1]));
        if (main != by_time) {
            put_u64(writer, "self_count", count_round(function->self[0]));
            put_u64(writer, "total_count", count_round(function->total[0]));
        }
        end_object(writer);
    }
    end_array(writer);
}

/* The member "attribution" has the worse status of attribution's two tables. */
static void put_attribution(struct json_writer *writer, table_list tables)
{
    const struct table *worst = NULL;

    each (table, tables)
        if (same(table->type.feature, commands_table.feature) && (!worst || table->status > worst->status))
            worst = table;
    if (!worst)
        return;
    put_object(writer, "attribution");
    put_string(writer, "status", status_name(worst->status));
    put_string(writer, "reason", worst->reason);
    end_object(writer);
}

void tables_put(struct json_writer *writer, table_list tables)
{
    SCOPED_ARENA(scratch);
    struct frame_index index = {.numbers.arena = &scratch};

    put_array(writer, "tables");
    each (table, tables)
        put_header(writer, table);
    end_array(writer);
    put_attribution(writer, tables);
    if (tables_find(tables, stacks_table.name))
        put_functions(writer, tables);
    each (table, tables)
        put_rows(writer, table, &index);
    if (index.frames.count)
        put_frames(writer, &index);
}

void tables_put_without_stacks(struct json_writer *writer, table_list tables)
{
    put_functions(writer, tables);
    each (table, tables)
        if (!table->type.has_stacks)
            put_rows(writer, table, NULL);
}

struct decoding {
    struct arena *arena;
    const struct json *root;
    strings frames; /* each as a stack of one frame */
    size_t stack_text;
    struct error *error;
};

static void get_frames(struct decoding *decoding)
{
    json_each (item, json_get(decoding->root, "frames")) {
        struct frame frame = {FRAME_OWN, json_get_string(item, "name"), json_get_string(item, "object"),
                              json_get_string(item, "source")};
        struct text text = {.arena = decoding->arena};

        while (frame.kind < FRAME_UNKNOWN && !same(json_get_string(item, "kind"), frame_kind_name(frame.kind)))
            frame.kind++;
        stack_append(&text, &frame);
        *PUSH(decoding->arena, &decoding->frames) = text.bytes;
    }
}

/* `stack` stays empty for a row without frames. */
static int get_stack(struct decoding *decoding, const struct json *numbers, struct text *stack)
{
    size_t depth = 0;

    json_each (item, numbers) {
        uint64_t number;

        if (!json_u64(item, &number) || number >= decoding->frames.count)
            return fail(decoding->error, "a stack has a frame that is no index into \"frames\"");
        if (++depth > MOST_FRAMES)
            return fail(decoding->error, "a stack has more than %d frames, which is the limit", MOST_FRAMES);
        text_add(stack, decoding->frames.items[number]);
    }
    decoding->stack_text += stack->length;
    if (decoding->stack_text > MOST_STACK_TEXT)
        return fail(decoding->error, "its stacks come to more than %d MiB of text, which is the limit",
                    MOST_STACK_TEXT >> 20);
    return 0;
}

static int get_row(struct decoding *decoding, const struct json *item, struct table *table)
{
    SCOPED_ARENA(scratch);
    const struct table_type *type = &table->type;
    struct text stack = {.arena = &scratch};
    struct table_row row = {0};

    if (!json_u64(json_get(item, type->value_name), &row.value))
        return fail(decoding->error, "a row of table \"%s\" has no whole number as its \"%s\"", type->name,
                    type->value_name);
    for (size_t i = 0; i < TABLE_MOST_COLUMNS && type->columns[i]; i++)
        row.cells[i] = json_get_string(item, type->columns[i]);
    if (type->has_stacks) {
        if (get_stack(decoding, json_get(item, type->columns[STACK_FRAMES]), &stack) < 0)
            return -1;
        row.cells[STACK_FRAMES] = stack.length ? stack.bytes : NULL;
    }
    table_add_row(decoding->arena, table, row);
    return 0;
}

/* Whether the report's JSON has another use for a member of that name. */
static bool is_reserved(const char *name)
{
    return strings_contain(STRINGS("schema", "container", "run", "host", "events", "metrics", "resources", "limits",
                                   "tables", "attribution", "findings", "comparison", "timeline", "state", "functions",
                                   "frames", "stack_rounds"),
                           name);
}

/* `header` is the table's entry in the member "tables". */
static int get_table(struct decoding *decoding, const struct json *header, const char *name, table_list *tables)
{
    const struct json *rows = json_get(decoding->root, name);
    strings columns = json_strings(decoding->arena, json_get(header, "columns"));
    struct error *error = decoding->error;

    if (tables_find(*tables, name) || is_reserved(name))
        return fail(error, "the name of table \"%s\" is already in use", name);
    if (tables->count == MOST_TABLES)
        return fail(error, "it has more than %d tables, which is the limit", MOST_TABLES);

    struct table *table = PUSH(decoding->arena, tables);
    struct table_type *type = &table->type;
    get_fields(decoding->arena, header, table_type_fields, type);
    for (size_t i = 0; i < MIN(columns.count, TABLE_MOST_COLUMNS); i++)
        type->columns[i] = columns.items[i];
    if (builtin_table_type(name))
        *type = *builtin_table_type(name);
    if (!type->name || !type->row_name || !type->title || !type->value_name || !type->unit || !type->columns[0])
        return fail(error, "table \"%s\" lacks its name, row_name, title, columns, value_name or unit", name);
    table->reason = json_get_string(header, "reason");
    if (!status_parse(json_get_string(header, "status") ?: status_name(STATUS_COUNTED), &table->status))
        return fail(error, "table \"%s\" has an unknown status", name);
    if (status_has_value(table->status) && !json_is(rows, JSON_ARRAY))
        return fail(error, "the member \"%s\" must be the list of that table's rows", name);
    json_each (item, rows)
        if (get_row(decoding, item, table) < 0)
            return -1;
    return 0;
}

int tables_get(struct arena *arena, const struct json *root, table_list *tables, struct error *error)
{
    const struct json *attribution = json_get(root, "attribution");
    struct decoding decoding = {arena, root, .error = error};

    get_frames(&decoding);
    json_each (header, json_get(root, "tables"))
        if (get_table(&decoding, header, json_get_string(header, "name") ?: "", tables) < 0)
            return -1;
    /* A report without the member "tables" gives the status of both of its tables in "attribution". */
    if (tables->count)
        return 0;
    if (json_get(root, commands_table.name) && get_table(&decoding, attribution, commands_table.name, tables) < 0)
        return -1;
    return json_get(root, waits_table.name) ? get_table(&decoding, attribution, waits_table.name, tables) : 0;
}
