/* A comparison for a terminal. */
#include "compare/wording.h"
#include "compare/writers.h"

static void add_statements(struct text *out, statement_list statements, bool colour)
{
    text_add(out, statements.count ? "\n" : "");
    each (statement, statements) {
        add_styled(out, colour, statement->style, printable(out->arena, statement->text));
        text_add(out, "\n");
    }
}

static void add_cells(struct columns *columns, enum style style, strings cells, bool with_ranges)
{
    columns_row(columns);
    for (size_t i = 0; i < cells.count; i++) {
        bool is_range = i == 2 || i == 4;

        columns_add(columns, is_range ? STYLE_DIM : style, is_range && !with_ranges ? "" : cells.items[i]);
    }
}

static const char *table_of(const struct comparison *comparison, size_t side, bool colour, bool with_ranges)
{
    struct columns columns = {.arena = comparison->arena, .alignment = cell_alignment(comparison), .colour = colour};
    struct text table = {.arena = comparison->arena};

    add_cells(&columns, STYLE_BOLD, heading_cells(comparison, side), with_ranges);
    each (row, comparison->rows)
        if (row_is_shown(row, side))
            add_cells(&columns, row->changes[side].is_significant ? STYLE_WARNING : STYLE_PLAIN,
                      row_cells(comparison, row, side), with_ranges);
    columns_render(&columns, "  ", &table);
    return text_string(&table);
}

static bool has_room_for_ranges(const struct comparison *comparison, size_t side, size_t width)
{
    if (!width)
        return true;

    strings lines = split(comparison->arena, table_of(comparison, side, false, true), "\n");
    each (line, lines)
        if (display_width(*line) > width)
            return false;
    return true;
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
    add_statements(out, comparison_verdicts(comparison), options->colour);
    for (size_t side = comparison->sides.count > 1; side < comparison->sides.count; side++)
        text_printf(out, "\n%s",
                    table_of(comparison, side, options->colour, has_room_for_ranges(comparison, side, options->width)));
    text_add(out, "\n");
    each (remark, remarks)
        add_wrapped(arena, out, options->colour, STYLE_DIM, *remark);
    add_statements(out, comparison_rulings(comparison), options->colour);
}
