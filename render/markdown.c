/* GitHub's Markdown, for a pull request or a job's summary. */
#include "render/cells.h"
#include "render/remarks.h"
#include "render/wording.h"
#include "render/writers.h"

#include <ctype.h>

#define WORD_JOINER "&#8288;"

/* Whether a forge would make a link of the text from here on, or notify somebody, however it is escaped. */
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

/* A name at the start of a line could begin a heading or a list. */
static void add_item(struct text *out, const char *indent, const char *text)
{
    bool may_be_markup = !isalpha((unsigned char)*text) && *text != '~';

    text_printf(out, "%s- %s%s\n", indent, may_be_markup ? WORD_JOINER : "", as_text(out->arena, text));
}

static const char *mark_of(enum style style)
{
    static const char *const marks[STYLE_HEADING] = {
        [STYLE_GOOD] = "✅ ", [STYLE_WARNING] = "⚠️ ", [STYLE_BAD] = "❌ "};

    return marks[style] ?: "";
}

static void add_headline(struct text *out, struct headline headline)
{
    if (headline.word)
        text_printf(out, "%s**%s.** %s\n\n", mark_of(headline.style), headline.word,
                    as_text(out->arena, headline.sentence));
}

static void add_statements(struct text *out, statement_list statements)
{
    each (statement, statements) {
        const char *text = as_text(out->arena, statement->text);

        if (statement->style == STYLE_BOLD)
            text_printf(out, "**%s**\n\n", text);
        else
            text_printf(out, "%s%s\n\n", mark_of(statement->style), text);
    }
}

static void add_cells(struct text *out, strings cells, bool is_bold)
{
    each (cell, cells) {
        const char *mark = is_bold && cell == cells.items ? "**" : "";

        text_printf(out, "| %s%s%s ", mark, as_text(out->arena, *cell), mark);
    }
    text_add(out, "|\n");
}

static void add_tables(struct text *out, cell_tables tables)
{
    each (table, tables) {
        add_cells(out, table->heading, false);
        for (const char *alignment = table->alignment; *alignment; alignment++)
            text_add(out, *alignment == 'r' ? "| ---: " : "| --- ");
        text_add(out, "|\n");
        each (row, table->rows)
            add_cells(out, row->cells, row->is_highlighted);
        text_add(out, "\n");
    }
}

static void begin_fold(struct text *out, const char *label)
{
    text_printf(out, "<details><summary>%s</summary>\n\n", label);
}

static void end_fold(struct text *out)
{
    text_add(out, "</details>\n\n");
}

static void add_items(struct text *out, const char *indent, strings items)
{
    each (item, items)
        add_item(out, indent, *item);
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
    statement_list passed = ruling_statements(comparison, RULINGS_PASSED);
    strings remarks = comparison_remarks(comparison);

    if (!tables.count && !passed.count && !remarks.count)
        return;
    begin_fold(out, tables.count ? "Other numbers, and notes" : "Notes");
    add_tables(out, tables);
    add_statements(out, passed);
    add_items(out, "", remarks);
    text_add(out, "\n");
    end_fold(out);
}

static void add_one_side(struct text *out, const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings cautions = side_cautions(arena, comparison->sides.items);
    statement_list findings = {0};

    text_printf(out, "### %s\n\n", as_text(arena, side_shown(arena, comparison->sides.items)));
    statements_add_findings(arena, &findings, findings_of(arena, comparison->means));
    add_statements(out, findings);
    add_items(out, "", cautions);
    text_add(out, cautions.count ? "\n" : "");
    add_tables(out, side_tables(comparison, 0, ROWS_NOTABLE));
    add_rest(out, comparison, side_tables(comparison, 0, ROWS_OTHER));
}

static void add_two_sides(struct text *out, const struct comparison *comparison)
{
    add_statements(out, side_statements(comparison, 1));
    add_sides(out, comparison);
    add_tables(out, side_tables(comparison, 1, ROWS_NOTABLE));
    add_rest(out, comparison, side_tables(comparison, 1, ROWS_OTHER));
}

static void add_several_sides(struct text *out, const struct comparison *comparison)
{
    add_tables(out, summary_table(comparison));
    begin_fold(out, "Each side against A");
    add_sides(out, comparison);
    for (size_t side = 1; side < comparison->sides.count; side++) {
        add_statements(out, side_statements(comparison, side));
        add_tables(out, side_tables(comparison, side, ROWS_ALL));
    }
    end_fold(out);
    add_rest(out, comparison, (cell_tables){0});
}

void comparison_as_markdown(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    (void)options;
    add_headline(out, comparison_headline(comparison));
    add_statements(out, ruling_statements(comparison, RULINGS_NOT_PASSED));
    if (comparison->sides.count == 1)
        add_one_side(out, comparison);
    else if (comparison->sides.count == 2)
        add_two_sides(out, comparison);
    else
        add_several_sides(out, comparison);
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
