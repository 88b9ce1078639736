/* Tables of text, and their layout in aligned columns on a terminal. */
#pragma once

#include "base/text.h"
#include "base/units.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_HEADING };

struct styled_text {
    const char *text;
    enum style style;
};
typedef LIST(struct styled_text) styled_list;

/* A table. Start with `arena` and `alignment`. */
struct columns {
    struct arena *arena;
    /* 'l' or 'r' for each column; the last letter repeats. 'L' and 'R' have one space before them, and not two. */
    const char *alignment;
    bool colour;
    size_t width; /* of the terminal, to leave out the columns that do not fit; 0 for no limit */
    LIST(styled_list) rows;
};

/* Begins a row. */
void columns_row(struct columns *columns);
/* Adds a printable copy of `text` to the last row. NULL gives an empty cell. */
void columns_add(struct columns *columns, enum style style, const char *text);
/* Begins a row, and adds the arguments up to the first NULL as cells. */
void columns_line(struct columns *columns, enum style style, ...) __attribute__((sentinel));
/* Removes the columns that are empty below the first row. All rows must be equally long, and cannot grow afterwards. */
void columns_drop_empty(struct columns *columns);
/* Appends the table to `out`. A column in which every cell is empty takes no room. */
void columns_render(const struct columns *columns, const char *indent, struct text *out);
/* For a table that is printed in parts: grows `widths`, one for each column, to fit. Returns whether any has grown. */
bool columns_widen(const struct columns *columns, size_t *widths);
/* Like columns_render, with the widths from columns_widen. */
void columns_render_in(const struct columns *columns, const size_t *widths, const char *indent, struct text *out);

/* Appends `text`, between the style's escape codes if `colour` is set. The caller makes `text` printable. */
void add_styled(struct text *out, bool colour, enum style style, const char *text);
/* Appends a printable copy of `remark`, indented, and on several lines if it is long. */
void add_wrapped(struct arena *arena, struct text *out, bool colour, enum style style, const char *remark);
/* A printable copy of `text`, cut with an ellipsis to `width` columns of a terminal. NULL gives "". */
const char *shorten(struct arena *arena, const char *text, size_t width);
