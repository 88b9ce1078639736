#include "model/stacks.h"

enum { LONGEST_NAME = 240 };

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[FRAME_KIND_COUNT] = {"own", "library", "kernel", "unknown"};

    return names[kind];
}

const char *frame_label(struct arena *arena, const struct frame *frame)
{
    return frame->name ?: arena_printf(arena, "[%s]", frame->object);
}

const char *frame_shown(struct arena *arena, const struct frame *frame)
{
    const char *place = frame->source
                            ?: frame->kind == FRAME_OWN || same(frame->object, JIT_OBJECT) ? NULL
                                                                                           : frame->object;

    return frame->name && place ? arena_printf(arena, "%s (%s)", frame->name, place) : frame_label(arena, frame);
}

static void append_field(struct text *stack, const char *field, const char *separator)
{
    SCOPED_ARENA(scratch);
    const char *safe = printable(&scratch, arena_strndup(&scratch, field ?: "", 2 * LONGEST_NAME));
    size_t length = strlen(safe);
    bool is_cut = length > LONGEST_NAME;

    if (is_cut)
        for (length = LONGEST_NAME - strlen("…"); (safe[length] & 0xc0) == 0x80;) /* not inside a character */
            length--;
    text_append(stack, safe, length);
    text_add(stack, is_cut ? "…" : "");
    text_add(stack, separator);
}

/* The kind's digit, and then the three strings with tabs between them. */
void stack_append(struct text *stack, const struct frame *frame)
{
    text_append(stack, &(char){(char)('0' + frame->kind)}, 1);
    append_field(stack, frame->name, "\t");
    append_field(stack, frame->object, "\t");
    append_field(stack, frame->source, "\n");
}

frame_list stack_frames(struct arena *arena, const char *stack)
{
    frame_list frames = {0};

    for (char *rest = arena_strdup(arena, stack); rest && *rest;) {
        enum frame_kind kind = (enum frame_kind)(*rest++ - '0');
        const char *name = strsep(&rest, "\t"), *object = strsep(&rest, "\t"), *source = strsep(&rest, "\n");

        *PUSH(arena, &frames) = (struct frame){kind, *name ? name : NULL, object, *source ? source : NULL};
    }
    return frames;
}

const char *sleep_kind_name(enum sleep_kind kind)
{
    static const char *const names[] = {"timer", "network", "lock", "disk", "pipe", "child", "other"};

    return names[kind];
}

const char *sleep_shown(struct arena *arena, const struct table_row *sleep)
{
    static const char *const phrases[] = {
        "sleeping on a timer", "waiting for the network",     "waiting for a lock",        "waiting for the disk",
        "waiting for a pipe",  "waiting for a child process", "waiting for something else"};
    const char *const *cells = sleep->cells;
    struct text text = {.arena = arena};
    enum sleep_kind kind = 0;

    while (kind < SLEEP_OTHER && !same(cells[SLEEP_KIND], sleep_kind_name(kind)))
        kind++;
    text_add(&text, kind == SLEEP_OTHER && cells[SLEEP_HOLDER] ? "waiting for another thread" : phrases[kind]);
    if (cells[SLEEP_PEER])
        text_printf(&text, ", on %s", cells[SLEEP_PEER]);
    if (cells[SLEEP_FUNCTION])
        text_printf(&text, ", in %s", cells[SLEEP_FUNCTION]);
    else if (cells[SLEEP_THREAD])
        text_printf(&text, ", in the thread %s", cells[SLEEP_THREAD]);
    if (cells[SLEEP_HOLDER])
        text_printf(&text, ", while %s was %s",
                    kind == SLEEP_LOCK    ? "its holder"
                    : kind == SLEEP_CHILD ? "the child"
                    : kind == SLEEP_OTHER ? "that"
                                          : "the other end",
                    cells[SLEEP_HOLDER]);
    return text_string(&text);
}

static bool is_only_a_kind(const struct table_row *sleep)
{
    return !sleep->cells[SLEEP_PEER] && !sleep->cells[SLEEP_FUNCTION] && !sleep->cells[SLEEP_THREAD] &&
           !sleep->cells[SLEEP_HOLDER];
}

static const char *process_label(struct arena *arena, const struct table_row *row)
{
    if (!row->cells[PROCESS_PARENT])
        return row->cells[PROCESS_COMMAND] ?: "";
    return arena_printf(arena, "%s, started by %s", row->cells[PROCESS_COMMAND] ?: "", row->cells[PROCESS_PARENT]);
}

#define STACKS_FEATURE .feature = "stacks", .is_from_recorder = true

const struct table_type stacks_table = {
    .name = "stacks",
    .row_name = "stack",
    .title = "CPU time by function",
    .columns = {"command", "thread", "frames"},
    .value_name = "cpu_ns",
    .unit = "ns",
    .most_rows = 8192,
    .has_stacks = true,
    STACKS_FEATURE,
};

const struct table_type event_stacks_table = {
    .name = "event_stacks",
    .row_name = "stack",
    .title = "Events by function",
    .columns = {"command", "thread", "frames", "event"},
    .value_name = "count",
    .unit = "",
    .most_rows = 8192,
    .has_stacks = true,
    .is_from_recorder = true,
};

const struct table_type threads_table = {
    .name = "threads",
    .row_name = "thread",
    .title = "CPU time by thread",
    .columns = {"name"},
    .value_name = "cpu_ns",
    .unit = "ns",
    .most_rows = 16,
    .rest = "(all other threads)", /* longer than the kernel lets a thread's name be */
    STACKS_FEATURE,
};

const struct table_type sleeps_table = {
    .name = "sleeps",
    .row_name = "sleep",
    .title = "Time off the CPU that made the run longer",
    .columns = {"kind", "peer", "function", "thread", "holder"},
    .value_name = "wait_ns",
    .unit = "ns",
    .most_rows = 24,
    .rest = "other",
    .is_category = is_only_a_kind,
    .label = sleep_shown,
    .is_from_recorder = true,
};

const struct table_type processes_table = {
    .name = "processes",
    .row_name = "process",
    .title = "Processes that it started",
    .columns = {"command", "parent"},
    .value_name = "count",
    .unit = "",
    .most_rows = 10,
    .rest = "(all other commands)",
    .label = process_label,
    STACKS_FEATURE,
};

const struct table_type system_calls_table = {
    .name = "system_calls",
    .row_name = "system_call",
    .title = "System calls",
    .columns = {"name"},
    .value_name = "count",
    .unit = "",
    .most_rows = 24,
    .is_from_recorder = true,
};

const struct table *tables_find_measured(table_list tables, const struct table_type *type)
{
    const struct table *table = tables_find(tables, type->name);

    return table && status_has_value(table->status) ? table : NULL;
}

const struct table *tables_main_stacks(table_list tables)
{
    const struct table *by_event = tables_find_measured(tables, &event_stacks_table);

    return by_event && stacks_event(by_event) ? by_event : tables_find_measured(tables, &stacks_table);
}

const char *stacks_event(const struct table *stacks)
{
    each (row, stacks->rows)
        if (row->cells[STACK_EVENT])
            return row->cells[STACK_EVENT];
    return NULL;
}
