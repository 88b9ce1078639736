/* A comparison for a terminal. */
#include "render/cells.h"
#include "render/formats.h"
#include "render/wording.h"

static void add_statements(struct text *out, styled_list statements, bool colour)
{
    text_add(out, statements.count ? "\n" : "");
    each (statement, statements) {
        add_styled(out, colour, statement->style, printable(out->arena, statement->text));
        text_add(out, "\n");
    }
}

/* A table that is wider than the terminal loses its ranges. */
static void add_tables(struct text *out, cell_tables tables, const struct format_options *options)
{
    each (table, tables) {
        size_t count = table->rows.items->count, *widths = NEW(table->arena, size_t, count), width = 0;

        columns_widen(table, widths);
        for (size_t i = 0; i < count; i++)
            width += strlen("  ") + widths[i];

        bool fits = !options->width || width <= options->width;
        each (row, table->rows)
            for (size_t i = 0; i < count; i++)
                if (table->alignment[i] == 'd')
                    row->items[i] = (struct styled_text){fits ? row->items[i].text : "", STYLE_DIM};
        table->colour = options->colour;
        text_add(out, "\n");
        columns_render(table, "  ", out);
    }
}

static void add_pods(struct arena *arena, struct text *out, const struct side *side)
{
    enum { MOST_LISTED = 10 };
    struct columns pods = {.arena = arena, .alignment = "lllr"};

    for (size_t i = 0; i < MIN(side->runs.count, MOST_LISTED); i++) {
        const struct report *pod = &side->runs.items[i];
        const struct number *clock = report_find_count(pod, "task-clock");
        double cpus = (double)(clock ? clock->count.value : resource_cpu_ns(pod)) / (double)MAX(pod->duration_ns, 1);

        columns_line(&pods, STYLE_PLAIN, pod->container.pod.name, pod->host.name ?: "", window_shown(arena, pod),
                     clock || cpus > 0 ? arena_printf(arena, "%.3f CPUs", cpus) : "", NULL);
    }
    columns_render(&pods, "   ", out);
    if (side->runs.count > MOST_LISTED)
        text_printf(out, "   and %zu more\n", side->runs.count - MOST_LISTED);
}

void comparison_as_table(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    struct arena *arena = comparison->arena;
    strings remarks = comparison_remarks(comparison);
    styled_list conclusions = {0};

    each (side, comparison->sides) {
        strings cautions = side_cautions(arena, side);

        text_printf(out, "%s: %s\n", side->letter, printable(arena, side_shown(arena, side)));
        if (side_is_of_pods(side))
            add_pods(arena, out, &comparison->whole_sides.items[side - comparison->sides.items]);
        each (caution, cautions)
            text_printf(out, "   %s\n", printable(arena, *caution));
    }
    for (size_t side = comparison->sides.count > 1; side < comparison->sides.count; side++) {
        if (side)
            add_statements(out, side_statements(comparison, side), options->colour);
        add_tables(out, side_tables(comparison, side, ROWS_ALL), options);
    }
    text_add(out, "\n");
    each (remark, remarks)
        add_wrapped(arena, out, options->colour, STYLE_DIM, *remark);
    /* Last, so that it is what stays on the screen. */
    if (comparison->sides.count > 2)
        add_tables(out, summary_table(comparison), options);
    for (size_t side = 1; side < comparison->sides.count; side++)
        if (conclusion_shown(comparison, side))
            *PUSH(arena, &conclusions) = (struct styled_text){conclusion_shown(comparison, side), STYLE_BOLD};
    add_statements(out, conclusions, options->colour);
    add_statements(out, ruling_statements(comparison, RULINGS_ALL), options->colour);
}
