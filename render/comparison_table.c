/* A comparison for a terminal. */
#include "render/cells.h"
#include "render/remarks.h"
#include "render/wording.h"
#include "render/writers.h"

static void add_statements(struct text *out, statement_list statements, bool colour)
{
    text_add(out, statements.count ? "\n" : "");
    each (statement, statements) {
        add_styled(out, colour, statement->style, printable(out->arena, statement->text));
        text_add(out, "\n");
    }
}

static void add_cells(struct columns *columns, enum style style, strings cells, const char *alignment, bool with_ranges)
{
    columns_row(columns);
    for (size_t i = 0; i < cells.count; i++) {
        bool is_range = alignment[i] == 'd';

        columns_add(columns, is_range ? STYLE_DIM : style, is_range && !with_ranges ? "" : cells.items[i]);
    }
}

static const char *render(struct arena *arena, struct cell_table table, bool colour, bool with_ranges)
{
    char *alignment = arena_strdup(arena, table.alignment);
    struct columns columns = {.arena = arena, .alignment = alignment, .colour = colour};
    struct text text = {.arena = arena};

    for (char *range = alignment; (range = strchr(range, 'd'));)
        *range = 'l';
    add_cells(&columns, STYLE_BOLD, table.heading, table.alignment, with_ranges);
    each (row, table.rows)
        add_cells(&columns, row->is_highlighted ? STYLE_WARNING : STYLE_PLAIN, row->cells, table.alignment,
                  with_ranges);
    columns_render(&columns, "  ", &text);
    return text_string(&text);
}

static bool has_room_for_ranges(struct arena *arena, struct cell_table table, size_t width)
{
    if (!width)
        return true;

    strings lines = split(arena, render(arena, table, false, true), "\n");
    each (line, lines)
        if (display_width(*line) > width)
            return false;
    return true;
}

static void add_tables(struct text *out, cell_tables tables, const struct format_options *options)
{
    SCOPED_ARENA(scratch);

    each (table, tables)
        text_printf(out, "\n%s",
                    render(&scratch, *table, options->colour, has_room_for_ranges(&scratch, *table, options->width)));
}

void comparison_as_table(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    struct arena *arena = comparison->arena;
    strings remarks = comparison_remarks(comparison);

    each (side, comparison->sides) {
        strings cautions = side_cautions(arena, side);

        text_printf(out, "%s: %s\n", side->letter, printable(arena, side_shown(arena, side)));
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
    add_statements(out, ruling_statements(comparison, RULINGS_ALL), options->colour);
}
