/* GitHub's Markdown, for a pull request or a job's summary. */
#include "compare/wording.h"
#include "compare/writers.h"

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

static void add_statements(struct text *out, statement_list statements)
{
    static const char *const marks[STYLE_HEADING] = {
        [STYLE_GOOD] = "✅ ", [STYLE_WARNING] = "⚠️ ", [STYLE_BAD] = "❌ "};

    each (statement, statements) {
        const char *text = as_text(out->arena, statement->text);

        if (statement->style == STYLE_BOLD)
            text_printf(out, "**%s**\n\n", text);
        else
            text_printf(out, "%s%s\n\n", marks[statement->style] ?: "", text);
    }
}

static void add_cells(struct text *out, strings cells, const bool *is_used, bool is_bold)
{
    for (size_t i = 0; i < cells.count; i++) {
        const char *mark = is_bold && i == 0 ? "**" : "";

        if (is_used[i])
            text_printf(out, "| %s%s%s ", mark, as_text(out->arena, cells.items[i]), mark);
    }
    text_add(out, "|\n");
}

static void add_table(struct text *out, const struct comparison *comparison, size_t side)
{
    const char *alignment = cell_alignment(comparison);
    const bool *is_used = columns_in_use(comparison, side);

    add_cells(out, heading_cells(comparison, side), is_used, false);
    for (size_t i = 0; alignment[i]; i++)
        if (is_used[i])
            text_add(out, alignment[i] == 'r' ? "| ---: " : "| --- ");
    text_add(out, "|\n");
    each (row, comparison->rows)
        if (row_is_shown(row, side))
            add_cells(out, row_cells(comparison, row, side), is_used, row->changes[side].is_significant);
    text_add(out, "\n");
}

static void add_remarks(struct text *out, const struct comparison *comparison)
{
    strings remarks = comparison_remarks(comparison);

    if (!remarks.count)
        return;
    text_add(out, "<details><summary>Notes</summary>\n\n");
    each (remark, remarks)
        add_item(out, "", *remark);
    text_add(out, "\n</details>\n\n");
}

static void add_cautions(struct text *out, const struct side *side, const char *indent)
{
    strings cautions = side_cautions(out->arena, side);

    each (caution, cautions)
        add_item(out, indent, *caution);
}

static void add_summary(struct text *out, const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    finding_list findings = findings_of(arena, comparison->means);
    statement_list statements = {0};
    size_t before;

    text_printf(out, "### %s\n\n", as_text(arena, side_shown(arena, comparison->sides.items)));
    each (finding, findings)
        *PUSH(arena, &statements) =
            (struct statement){finding->message, finding->cause <= CAUSE_FAILED ? STYLE_BAD : STYLE_WARNING};
    add_statements(out, statements);
    add_statements(out, comparison_rulings(comparison));
    before = out->length;
    add_cautions(out, comparison->sides.items, "");
    text_add(out, out->length > before ? "\n" : "");
    add_table(out, comparison, 0);
    add_remarks(out, comparison);
}

void comparison_as_markdown(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    (void)options;
    if (comparison->sides.count == 1) {
        add_summary(out, comparison);
        return;
    }
    add_statements(out, comparison_verdicts(comparison));
    add_statements(out, comparison_rulings(comparison));
    each (side, comparison->sides) {
        text_printf(out, "- **%s**: %s\n", side->letter, as_text(out->arena, side_shown(out->arena, side)));
        add_cautions(out, side, "  ");
    }
    text_add(out, "\n");
    for (size_t side = 1; side < comparison->sides.count; side++)
        add_table(out, comparison, side);
    add_remarks(out, comparison);
}

void format_markdown(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    side_list sides = sides_to_show(&arena, reports, options);

    if (sides_took_turns(sides)) {
        struct comparison comparison = comparison_of_stored(&arena, sides, options->with_setup);

        comparison_as_markdown(out, &comparison, options);
        return;
    }
    each (side, sides) {
        SCOPED_ARENA(scratch);
        struct text part = {.arena = &scratch};
        struct comparison summary = comparison_make(&scratch, (side_list){side, 1},
                                                    (struct comparison_request){.with_setup = options->with_setup});

        add_summary(&part, &summary);
        text_add(out, part.bytes);
        format_drain(out, options);
    }
}
