#include "render/columns.h"

#include <locale.h>
#include <wchar.h>

void columns_row(struct columns *columns)
{
    PUSH(columns->arena, &columns->rows);
}

void columns_add(struct columns *columns, enum style style, const char *text)
{
    *PUSH(columns->arena, &columns->rows.items[columns->rows.count - 1]) =
        (struct styled_text){printable(columns->arena, text), style};
}

void columns_line(struct columns *columns, enum style style, ...)
{
    va_list cells;

    columns_row(columns);
    va_start(cells, style);
    for (const char *text; (text = va_arg(cells, const char *));)
        columns_add(columns, style, text);
    va_end(cells);
}

void columns_drop_empty(struct columns *columns)
{
    char *alignment = arena_strdup(columns->arena, columns->alignment);
    size_t kept = 0;

    for (size_t column = 0; column < columns->rows.items->count; column++) {
        bool is_used = false;

        each (row, columns->rows) {
            is_used |= row > columns->rows.items && *row->items[column].text;
            row->items[kept] = row->items[column];
        }
        alignment[kept] = alignment[column];
        kept += is_used;
    }
    each (row, columns->rows)
        row->count = kept;
    alignment[kept] = '\0';
    columns->alignment = alignment;
}

/* The text is UTF-8 whatever the user's locale, and the rest of the program keeps to the C locale. */
static size_t character_width(uint32_t code_point)
{
    static locale_t utf8;

    if (code_point < 0x80)
        return 1;
    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    locale_t usual = uselocale(utf8);
    int width = wcwidth((wchar_t)code_point);
    uselocale(usual);
    return width < 0 ? 1 : (size_t)width;
}

/* Moves `*text` past as many characters as fit in `room` columns, and returns their width. */
static size_t take_width(const char **text, size_t room)
{
    size_t width = 0;

    while (**text) {
        uint32_t code_point;
        size_t length = utf8_decode(*text, &code_point) ?: 1;
        size_t more = character_width(code_point);

        if (more > room - width)
            break;
        width += more;
        *text += length;
    }
    return width;
}

static size_t display_width(const char *text)
{
    return take_width(&text, SIZE_MAX);
}

const char *shorten(struct arena *arena, const char *text, size_t width)
{
    const char *end = text = printable(arena, text);

    if (display_width(text) <= width)
        return text;
    take_width(&end, width - 1);
    return arena_printf(arena, "%.*s…", (int)(end - text), text);
}

void add_styled(struct text *out, bool colour, enum style style, const char *text)
{
    static const char *const codes[] = {"", "1", "2", "32", "33", "31", "7"};

    if (colour && style && *text)
        text_printf(out, "\033[%sm%s\033[0m", codes[style], text);
    else
        text_add(out, text);
}

void add_wrapped(struct arena *arena, struct text *out, bool colour, enum style style, const char *remark)
{
    enum { WRAP_AT = 100 };
    const char *indent = "  ";

    for (remark = printable(arena, remark); *remark; indent = "    ") {
        const char *space = strlen(remark) > WRAP_AT * 5 / 4 ? memrchr(remark, ' ', WRAP_AT) : NULL;
        const char *colon = space ? strstr(remark, ": ") : NULL;
        /* A reason reads best, and is easiest to search for, in one piece. */
        bool is_reason = indent[2] && remark[-2] == ':' && strlen(remark) < WRAP_AT * 3 / 2;
        size_t length = !space || is_reason                             ? strlen(remark)
                        : colon && colon < space && colon > remark + 20 ? (size_t)(colon + 1 - remark)
                                                                        : (size_t)(space - remark);

        text_add(out, indent);
        add_styled(out, colour, style, arena_strndup(arena, remark, length));
        text_add(out, "\n");
        remark += length + (remark[length] == ' ');
    }
}

bool columns_widen(const struct columns *columns, size_t *widths)
{
    bool has_widened = false;

    each (row, columns->rows) {
        for (size_t i = 0; i < row->count; i++) {
            size_t width = display_width(row->items[i].text);

            has_widened |= width > widths[i];
            widths[i] = MAX(widths[i], width);
        }
    }
    return has_widened;
}

void columns_render(const struct columns *columns, const char *indent, struct text *out)
{
    size_t count = 0;

    each (row, columns->rows)
        count = MAX(count, row->count);

    size_t *widths = NEW(columns->arena, size_t, count);
    columns_widen(columns, widths);
    columns_render_in(columns, widths, indent, out);
}

void columns_render_in(const struct columns *columns, const size_t *widths, const char *indent, struct text *out)
{
    size_t given = strlen(columns->alignment);

    each (row, columns->rows) {
        size_t owed = 0, used = strlen(indent); /* padding is written only when text follows it */

        text_add(out, indent);
        for (size_t i = 0; i < row->count; i++) {
            char alignment = columns->alignment[MIN(i, given - 1)];
            size_t gap = !i || !widths[i] ? 0 : strchr("LR", alignment) ? 1 : 2;
            size_t padding = widths[i] - display_width(row->items[i].text);
            bool right = strchr("rR", alignment);

            used += gap + widths[i];
            if (columns->width && used > columns->width)
                break;
            owed += gap + (right ? padding : 0);
            if (*row->items[i].text) {
                text_printf(out, "%*s", (int)owed, "");
                add_styled(out, columns->colour, row->items[i].style, row->items[i].text);
                owed = 0;
            }
            owed += right ? 0 : padding;
        }
        text_add(out, "\n");
    }
}
