/* GitHub's Markdown, for a pull request or a job's summary. */
#include "render/cells.h"
#include "render/formats.h"
#include "render/wording.h"

#include <ctype.h>

#define WORD_JOINER "&#8288;"
#define BEGIN_FOLD(label) "<details><summary>" label "</summary>\n\n"
#define END_FOLD "</details>\n\n"

/* Whether GitHub would make a link of the text at `at`, or notify somebody, however the text is escaped. */
static bool begins_reference(const char *start, const char *at)
{
    bool is_web_address = at - start >= 2 && strncasecmp(at - 2, "www.", 4) == 0;

    return is_web_address || starts_with(at, "://") || (strchr("@#", *at) && isalnum((unsigned char)at[1]));
}

static const char *as_text(struct arena *arena, const char *text)
{
    const char *start = printable(arena, text);
    struct text safe = {.arena = arena};

    for (const char *at = start; *at; at++) {
        bool is_inside_word = at > start && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);

        if (strchr("<>&", *at))
            text_add(&safe, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;");
        else if (strchr("\\`*[]|~$!", *at) || (*at == '_' && !is_inside_word))
            text_printf(&safe, "\\%c", *at);
        else
            text_append(&safe, at, 1);
        if (begins_reference(start, at))
            text_add(&safe, WORD_JOINER);
    }
    return text_string(&safe);
}

static void add_items(struct text *out, const char *indent, strings items)
{
    each (item, items) {
        /* A name at the start of an item could begin a heading or a list. */
        bool may_be_markup = !isalpha((unsigned char)**item) && **item != '~';

        text_printf(out, "%s- %s%s\n", indent, may_be_markup ? WORD_JOINER : "", as_text(out->arena, *item));
    }
}

static const char *const marks[STYLE_HEADING] = {[STYLE_GOOD] = "✅ ", [STYLE_WARNING] = "⚠️ ", [STYLE_BAD] = "❌ "};

static void add_headline(struct text *out, struct headline headline)
{
    if (headline.word)
        text_printf(out, "%s**%s.** %s\n\n", marks[headline.style], headline.word,
                    as_text(out->arena, headline.sentence));
}

static void add_statements(struct text *out, styled_list statements)
{
    each (statement, statements) {
        const char *text = as_text(out->arena, statement->text);

        if (statement->style == STYLE_BOLD)
            text_printf(out, "**%s**\n\n", text);
        else
            text_printf(out, "%s%s\n\n", marks[statement->style] ?: "", text);
    }
}

static void add_tables(struct text *out, cell_tables tables)
{
    each (table, tables) {
        each (row, table->rows) {
            each (cell, *row) {
                const char *mark = cell->style == STYLE_WARNING && cell == row->items ? "**" : "";

                text_printf(out, "| %s%s%s ", mark, as_text(out->arena, cell->text), mark);
            }
            for (size_t i = 0; row == table->rows.items && i < row->count; i++)
                text_printf(out, "%s| ---%s ", i ? "" : "|\n", table->alignment[i] == 'r' ? ":" : "");
            text_add(out, "|\n");
        }
        text_add(out, "\n");
    }
}

static void add_sides(struct text *out, const struct comparison *comparison)
{
    each (side, comparison->sides) {
        text_printf(out, "- **%s**: %s\n", side->letter, as_text(out->arena, side_shown(out->arena, side)));
        add_items(out, "  ", side_cautions(out->arena, side));
    }
    text_add(out, "\n");
}

/* Folds the rows that are left, the rules that passed, and the notes. */
static void add_rest(struct text *out, const struct comparison *comparison, cell_tables tables)
{
    styled_list passed = ruling_statements(comparison, RULINGS_PASSED);
    strings remarks = comparison_remarks(comparison);

    if (!tables.count && !passed.count && !remarks.count)
        return;
    text_add(out, tables.count ? BEGIN_FOLD("Other numbers, and notes") : BEGIN_FOLD("Notes"));
    add_tables(out, tables);
    add_statements(out, passed);
    add_items(out, "", remarks);
    text_add(out, "\n" END_FOLD);
}

static void add_only_side(struct text *out, const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings cautions = side_cautions(arena, comparison->sides.items);

    text_printf(out, "### %s\n\n", as_text(arena, side_shown(arena, comparison->sides.items)));
    add_statements(out, run_statements(arena, comparison->means));
    add_items(out, "", cautions);
    text_add(out, cautions.count ? "\n" : "");
}

static void add_each_side(struct text *out, const struct comparison *comparison)
{
    text_add(out, BEGIN_FOLD("Each side against A"));
    add_sides(out, comparison);
    for (size_t side = 1; side < comparison->sides.count; side++) {
        add_statements(out, side_statements(comparison, side));
        add_tables(out, side_tables(comparison, side, ROWS_ALL));
    }
    text_add(out, END_FOLD);
}

void comparison_as_markdown(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    size_t sides = comparison->sides.count;

    (void)options;
    add_headline(out, comparison_headline(comparison));
    add_statements(out, ruling_statements(comparison, RULINGS_NOT_PASSED));
    if (sides == 1) {
        add_only_side(out, comparison);
    } else if (sides == 2) {
        add_statements(out, side_statements(comparison, 1));
        add_sides(out, comparison);
    }
    add_tables(out, sides > 2 ? summary_table(comparison) : side_tables(comparison, sides - 1, ROWS_NOTABLE));
    if (sides > 2)
        add_each_side(out, comparison);
    add_rest(out, comparison, sides > 2 ? (cell_tables){0} : side_tables(comparison, sides - 1, ROWS_OTHER));
}

/* The sides of each `compare` among the reports are shown together, and every other job by itself. */
void format_markdown(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    side_list sides = sides_to_show(&arena, reports, options->as_list);

    add_headline(out, overall_headline(&arena, sides));
    for (size_t done = 0; done < sides.count;) {
        SCOPED_ARENA(scratch);
        struct text part = {.arena = &scratch};
        side_list together = sides_take_comparison(&scratch, sides, &done);
        struct comparison comparison = gate_restore(&scratch, together, options->with_setup);

        comparison_as_markdown(&part, &comparison, options);
        text_add(out, part.bytes);
        format_drain(out, options);
    }
}
