/* Stacks for other viewers: folded lines, as FlameGraph and speedscope read them, and pprof's profile.proto. */
#include "base/hash_map.h"
#include "model/stacks.h"
#include "render/format.h"

/* The report's side if the reports are of several sides of a comparison; else NULL. */
static const char *side_among(report_list reports, const struct report *report)
{
    each (other, reports)
        if (!same(other->side, report->side) && other->side)
            return report->side;
    return NULL;
}

/* A semicolon would begin another frame. */
static void add_folded_name(struct text *out, const char *name, const char *before)
{
    SCOPED_ARENA(scratch);

    text_add(out, before);
    for (const char *at = printable(&scratch, name); *at; at++)
        text_append(out, *at == ';' ? ":" : at, 1);
}

void format_folded(struct text *out, report_list reports, const struct format_options *options)
{
    each (report, reports) {
        const struct table *stacks = tables_main_stacks(report_stack_tables(report));
        const char *side = stacks ? side_among(reports, report) : NULL;

        for (size_t i = 0; stacks && i < stacks->rows.count; i++) {
            SCOPED_ARENA(scratch);
            const struct table_row *row = &stacks->rows.items[i];
            const frame_list frames = stack_frames(&scratch, row->cells[STACK_FRAMES]);

            add_folded_name(out, side, "");
            add_folded_name(out, row->cells[STACK_THREAD] ?: row->cells[STACK_COMMAND], side ? ";" : "");
            each (frame, frames) {
                add_folded_name(out, frame_label(&scratch, frame), ";");
                text_add(out, frame->kind == FRAME_KERNEL && frame->name ? "_[k]" : "");
            }
            text_printf(out, " %llu\n", (unsigned long long)row->value);
        }
        format_drain(out, options);
    }
}

/* The numbers of the fields in profile.proto. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION, PROFILE_STRING };
enum { PROFILE_TIME = 9, PROFILE_PERIOD_TYPE = 11, PROFILE_PERIOD, PROFILE_COMMENT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { ID = 1 }; /* of a mapping, a location or a function */
enum { MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_START_LINE };

/* Each map gives a string its number. A message may list its fields in any order, so each is written when it is new. */
struct pprof {
    struct arena *arena;
    struct text *out;
    struct hash_map strings, mappings, locations;
};

static void put_varint(struct text *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        text_append(out, &(char){(char)(number | 0x80)}, 1);
    text_append(out, &(char){(char)number}, 1);
}

static void put_number(struct text *out, unsigned field, uint64_t number)
{
    put_varint(out, field << 3);
    put_varint(out, number);
}

static void put_bytes(struct text *out, unsigned field, const struct text *bytes)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, bytes->length);
    text_append(out, text_string(bytes), bytes->length);
}

/* Sets `*number`, from 1 up, and returns whether the key is new. */
static bool number_of(struct hash_map *map, const char *key, size_t length, uint64_t *number)
{
    void **slot = hash_map_slot(map, key, length);
    bool is_new = !*slot;

    if (is_new)
        *slot = arena_copy(map->arena, &(uint64_t){map->count}, 1, sizeof(uint64_t));
    *number = *(const uint64_t *)*slot;
    return is_new;
}

static uint64_t string_index(struct pprof *pprof, const char *string)
{
    struct text safe = {.arena = pprof->arena};
    uint64_t number;

    if (number_of(&pprof->strings, string, strlen(string), &number)) {
        text_add(&safe, printable(pprof->arena, string));
        put_bytes(pprof->out, PROFILE_STRING, &safe);
    }
    return number - 1;
}

/* Both a ValueType and a Label are two strings. */
static void put_string_pair(struct pprof *pprof, struct text *out, unsigned field, const char *first,
                            const char *second)
{
    SCOPED_ARENA(scratch);
    struct text pair = {.arena = &scratch};

    if (!second)
        return;
    put_number(&pair, LABEL_KEY, string_index(pprof, first));
    put_number(&pair, LABEL_TEXT, string_index(pprof, second));
    put_bytes(out, field, &pair);
}

static uint64_t mapping_id(struct pprof *pprof, const char *object)
{
    struct text mapping = {.arena = pprof->arena};
    uint64_t id;

    if (number_of(&pprof->mappings, object, strlen(object), &id)) {
        put_number(&mapping, ID, id);
        put_number(&mapping, MAPPING_FILE, string_index(pprof, object));
        put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
        put_bytes(pprof->out, PROFILE_MAPPING, &mapping);
    }
    return id;
}

/* A frame is one location with one function, and both have the same id. */
static uint64_t location_id(struct pprof *pprof, const struct frame *frame)
{
    SCOPED_ARENA(scratch);
    struct text key = {.arena = &scratch}, function = key, line = key, location = key;
    const char *source = frame->source ?: "", *colon = strrchr(source, ':');
    uint64_t id, start_line = 0;

    stack_append(&key, frame);
    if (!number_of(&pprof->locations, key.bytes, key.length, &id))
        return id;
    if (colon && parse_u64(colon + 1, &start_line))
        source = arena_strndup(&scratch, source, (size_t)(colon - source));
    put_number(&function, ID, id);
    put_number(&function, FUNCTION_NAME, string_index(pprof, frame_label(&scratch, frame)));
    put_number(&function, FUNCTION_FILE, string_index(pprof, source));
    put_number(&function, FUNCTION_START_LINE, start_line);
    put_bytes(pprof->out, PROFILE_FUNCTION, &function);
    put_number(&line, LINE_FUNCTION, id);
    put_number(&location, ID, id);
    put_number(&location, LOCATION_MAPPING, mapping_id(pprof, frame->object));
    put_bytes(&location, LOCATION_LINE, &line);
    put_bytes(pprof->out, PROFILE_LOCATION, &location);
    return id;
}

/* A sample has a value for each of `events`, where NULL stands for CPU time. */
static void put_samples(struct pprof *pprof, const struct table *stacks, const char *side, strings events)
{
    const char *own_event = stacks ? stacks_event(stacks) : NULL;

    for (size_t i = 0; stacks && i < stacks->rows.count; i++) {
        SCOPED_ARENA(scratch);
        const struct table_row *row = &stacks->rows.items[i];
        const frame_list frames = stack_frames(&scratch, row->cells[STACK_FRAMES]);
        struct text sample = {.arena = &scratch};

        for (size_t frame = frames.count; frame--;)
            put_number(&sample, SAMPLE_LOCATION, location_id(pprof, &frames.items[frame]));
        each (event, events)
            put_number(&sample, SAMPLE_VALUE, same(*event, own_event) ? MIN(row->value, INT64_MAX) : 0);
        put_string_pair(pprof, &sample, SAMPLE_LABEL, "command", row->cells[STACK_COMMAND]);
        put_string_pair(pprof, &sample, SAMPLE_LABEL, "thread", row->cells[STACK_THREAD]);
        put_string_pair(pprof, &sample, SAMPLE_LABEL, "side", side);
        put_bytes(pprof->out, PROFILE_SAMPLE, &sample);
    }
    if (stacks && stacks->reason)
        put_number(pprof->out, PROFILE_COMMENT, string_index(pprof, stacks->reason));
}

/* pprof shows the last type of sample first, so CPU time comes before the events. */
void format_pprof(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    struct pprof pprof = {&arena, out, HASH_MAP(&arena), HASH_MAP(&arena), HASH_MAP(&arena)};
    strings events = {0};

    string_index(&pprof, "");
    *PUSH(&arena, &events) = NULL;
    each (report, reports) {
        const struct table *main = tables_main_stacks(report_stack_tables(report));

        if (main && !strings_contain(events, stacks_event(main)))
            *PUSH(&arena, &events) = stacks_event(main);
    }
    each (event, events)
        put_string_pair(&pprof, out, PROFILE_SAMPLE_TYPE, *event ?: "cpu", *event ? "count" : "nanoseconds");
    put_string_pair(&pprof, out, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(out, PROFILE_PERIOD, STACK_PERIOD_NS);
    put_number(out, PROFILE_TIME, reports.count ? reports.items->started : 0);
    each (report, reports) {
        const table_list tables = report_stack_tables(report);
        const char *side = tables_main_stacks(tables) ? side_among(reports, report) : NULL;

        put_samples(&pprof, tables_find_measured(tables, &stacks_table), side, events);
        put_samples(&pprof, tables_find_measured(tables, &event_stacks_table), side, events);
        format_drain(out, options);
    }
}
