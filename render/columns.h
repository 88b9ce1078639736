/* Aligned text for a terminal, and numbers as people read them. Every cell is made printable. */
#pragma once

#include "base/text.h"
#include "base/units.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_HEADING };

struct cell {
    const char *text;
    enum style style;
};
typedef LIST(struct cell) cell_list;

struct columns {
    struct arena *arena;
    const char *alignment; /* 'l' or 'r' for each column; 'L' or 'R' for one that follows after a single space */
    bool colour;
    size_t width; /* columns that do not fit are left out; 0 for no limit */
    LIST(cell_list) rows;
};

void columns_row(struct columns *columns);
void columns_add(struct columns *columns, enum style style, const char *text);
/* A row of plain cells, ended by NULL. */
void columns_line(struct columns *columns, enum style style, ...) __attribute__((sentinel));
/* A column in which every cell is empty takes no room. */
void columns_render(const struct columns *columns, const char *indent, struct text *out);
/* The same in two steps, for a table that is printed in parts. The first returns whether any width has grown. */
bool columns_widen(const struct columns *columns, size_t *widths);
void columns_render_in(const struct columns *columns, const size_t *widths, const char *indent, struct text *out);

void add_styled(struct text *out, bool colour, enum style style, const char *text);
/* A remark below a table: indented, and on several lines if it is long. */
void add_wrapped(struct arena *arena, struct text *out, bool colour, enum style style, const char *remark);
/* How many columns of a terminal it takes. */
size_t display_width(const char *text);
/* Cut to a number of columns, with an ellipsis. */
const char *shorten(struct arena *arena, const char *text, size_t width);
