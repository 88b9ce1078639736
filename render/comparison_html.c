/* The HTML page of a comparison, of one job, or of many jobs. */
#include "analysis/quantity.h"
#include "model/stacks.h"
#include "render/cells.h"
#include "render/formats.h"
#include "render/html.h"
#include "render/wording.h"

#include <math.h>

enum { MOST_PLOTS = 6 };

static const char *const style_classes[STYLE_HEADING] = {
    [STYLE_BOLD] = "verdict", [STYLE_GOOD] = "good", [STYLE_WARNING] = "warn", [STYLE_BAD] = "bad"};

static void add_statements(struct text *out, styled_list statements)
{
    each (statement, statements)
        text_printf(out, "<p class=\"%s\">%s</p>\n", style_classes[statement->style],
                    escaped(out->arena, statement->text));
}

static void add_headline(struct text *out, struct headline headline)
{
    if (headline.word)
        text_printf(out, "<h1><span class=\"%s\">%s.</span> %s</h1>\n", style_classes[headline.style], headline.word,
                    escaped(out->arena, headline.sentence));
}

static void add_sides(struct text *out, const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;

    text_add(out, "<table>");
    each (side, comparison->sides) {
        strings cautions = side_cautions(arena, side);

        text_printf(out, "<tr><td>%s: %s", side->letter, escaped(arena, side_shown(arena, side)));
        each (caution, cautions)
            text_printf(out, "<div class=\"warn\">%s</div>", escaped(arena, *caution));
        text_add(out, "</td></tr>\n");
    }
    text_add(out, "</table>\n");
}

static bool has_changed(const struct comparison *comparison, const struct row *row)
{
    for (size_t side = 1; side < comparison->sides.count; side++)
        if (row_is_highlighted(comparison, row, side))
            return true;
    return false;
}

static void add_plots(struct text *out, const struct comparison *comparison)
{
    size_t plots = 0;

    text_add(out, "<section><h2>Each run</h2><div class=\"plots\">\n");
    each (row, comparison->rows) {
        bool is_count = report_find_number(comparison->means, row->name);

        if (row->is_key || (plots < MOST_PLOTS && is_count && has_changed(comparison, row))) {
            plot_runs(out, comparison, row);
            plots++;
        }
    }
    text_add(out,
             "</div><p><small>A dot is a run, and a ring an outlier. The line is the mean.</small></p></section>\n");
    text_add(out, "<section><h2>Where the time went</h2>\n");
    plot_time(out, comparison);
    text_add(out, "</section>\n");
}

static void add_tables(struct text *out, cell_tables tables)
{
    each (table, tables)
        html_add_table(out, table);
}

static void add_typical_run(struct text *out, const struct side *side, size_t number, bool has_letter)
{
    SCOPED_ARENA(scratch);
    struct text heading = {.arena = &scratch};

    if (has_letter)
        text_printf(&heading, "%s: ", side->letter);
    if (has_letter || side->runs.count > 1)
        text_add(&heading, side->title);
    if (side->runs.count > 1)
        text_printf(&heading, ", the median of %zu runs", side->runs.count);
    html_add_report(out, side_typical_run(side), number, heading.bytes);
}

static void add_result(struct text *out, const struct comparison *comparison)
{
    size_t sides = comparison->sides.count;

    text_add(out, "<section>");
    add_headline(out, comparison_headline(comparison));
    add_statements(out, ruling_statements(comparison, RULINGS_NOT_PASSED));
    if (sides == 2)
        add_statements(out, side_statements(comparison, 1));
    if (sides <= 2)
        add_sides(out, comparison);
    add_tables(out, sides > 2 ? summary_table(comparison) : side_tables(comparison, sides - 1, ROWS_NOTABLE));
    text_add(out, "</section>\n");
}

static void add_flame_graphs(struct text *out, const struct comparison *comparison)
{
    const struct table *first = tables_find_measured(comparison->stacks[0].tables, &stacks_table);

    for (size_t side = comparison->sides.count > 1; side < comparison->sides.count; side++) {
        const table_list tables = comparison->stacks[side].tables;
        const struct table *stacks = side ? tables_find_measured(tables, &stacks_table) : tables_main_stacks(tables);

        if (!first || !stacks || !table_total(stacks))
            continue;
        text_add(out, "<section>");
        html_add_flame_graph(out, side ? first : NULL, stacks, comparison->sides.items[side].letter);
        text_add(out, "</section>\n");
    }
}

static void add_rest(struct text *out, const struct comparison *comparison)
{
    size_t sides = comparison->sides.count;

    text_printf(out, "<details><summary>%s, and notes</summary><section>\n",
                sides > 2 ? "Each side against A" : "Other numbers");
    if (sides > 2)
        add_sides(out, comparison);
    else
        add_tables(out, side_tables(comparison, sides - 1, ROWS_OTHER));
    for (size_t side = 1; sides > 2 && side < sides; side++) {
        add_statements(out, side_statements(comparison, side));
        add_tables(out, side_tables(comparison, side, ROWS_ALL));
    }
    add_statements(out, ruling_statements(comparison, RULINGS_PASSED));
    html_add_list(out, comparison_remarks(comparison));
    text_add(out, "</section></details>\n");
}

void comparison_as_html(struct text *out, const struct comparison *comparison, const struct format_options *options)
{
    (void)options;
    html_begin(out, false);
    add_result(out, comparison);
    add_flame_graphs(out, comparison);
    add_plots(out, comparison);
    add_rest(out, comparison);
    text_add(out, "<details><summary>The median run of each side</summary>\n");
    each (side, comparison->sides)
        add_typical_run(out, side, (size_t)(side - comparison->sides.items), true);
    text_add(out, "</details>\n" HTML_END);
}

static struct distribution overview_distribution(struct arena *arena, const struct side *side, const char *name)
{
    struct distribution distribution = distribution_of(arena, side->runs, name);

    return distribution.values ? distribution : distribution_of(arena, side->runs, arena_printf(arena, "%s:u", name));
}

static void add_overview_row(struct text *out, const struct side *side, size_t number, strings names,
                             const double *highest)
{
    SCOPED_ARENA(scratch);
    finding_list findings = findings_of(&scratch, side_typical_run(side));
    enum outcome outcome = side_typical_run(side)->outcome;

    text_printf(out, "<tr><td><a href=\"#r%zu\">%s</a> <span class=\"warn\">%s</span></td>", number,
                escaped(&scratch, shorten(&scratch, side_shown(&scratch, side), 80)),
                outcome ? outcome_name(outcome) : "");
    for (size_t i = 0; i < names.count; i++) {
        struct distribution distribution = overview_distribution(&scratch, side, names.items[i]);

        if (distribution.values)
            text_printf(out, "<td class=\"n\">%s%s<div class=\"bar\" style=\"width:%.0f%%\"></div></td>",
                        distribution.sample.status ? "~" : "",
                        escaped(&scratch, quantity_shown(&scratch, distribution.median, distribution.sample.unit)),
                        highest[i] > 0 ? fmax(distribution.median, 0) / highest[i] * 100 : 0);
        else
            text_add(out, "<td class=\"n dim\">&ndash;</td>");
    }
    text_printf(out, "<td class=\"warn\">%s</td></tr>\n", findings.count ? cause_name(findings.items->cause) : "");
}

static void add_overview(struct text *out, side_list sides, const struct format_options *options)
{
    static const char *const wanted[] = {DURATION, "task-clock", "memory_peak", "instructions", "ipc"};
    SCOPED_ARENA(arena);
    double highest[LENGTH(wanted)];
    strings names = {0};

    text_add(out, "<section><h2>Overview</h2><table><tr><th>Container</th>");
    for (size_t i = 0; i < LENGTH(wanted); i++) {
        double most = NAN;

        each (side, sides) {
            SCOPED_ARENA(scratch);

            most = fmax(most, overview_distribution(&scratch, side, wanted[i]).median);
        }
        if (isnan(most))
            continue;
        highest[names.count] = most;
        *PUSH(&arena, &names) = wanted[i];
        text_printf(out, "<th class=\"n\">%s</th>", wanted[i]);
    }
    text_add(out, "<th>Finding</th></tr>\n");
    each (side, sides) {
        add_overview_row(out, side, format_runs_before(options) + (size_t)(side - sides.items), names, highest);
        format_drain(out, options);
    }
    text_add(out, "</table></section>\n");
}

/* Whether two sides are worth comparing: they have ended, and are neither sums nor containers of one pod. */
static bool are_two_attempts(side_list sides)
{
    if (sides.count != 2)
        return false;

    const struct report *a = sides.items[0].runs.items, *b = sides.items[1].runs.items;
    if (a->container.pod.uid && same(a->container.pod.uid, b->container.pod.uid))
        return false;
    return *a->run_id && a->outcome == OUTCOME_COMPLETE && b->outcome == OUTCOME_COMPLETE;
}

static bool is_one_comparison(side_list sides, const struct format_options *options)
{
    if (format_runs_before(options) || format_goes_on(options))
        return false;
    if (sides.count == 1)
        return sides.items->runs.count > 1 || sides.items->runs.items->judgement;
    return sides_are_interleaved(sides) || (are_two_attempts(sides) && !sides.items[1].runs.items->judgement);
}

/* Adds the stored verdict of each comparison that the sides were run for. */
static void add_stored_results(struct text *out, side_list sides, const struct format_options *options)
{
    for (size_t done = 0; done < sides.count;) {
        SCOPED_ARENA(scratch);
        struct text part = {.arena = &scratch};
        side_list together = sides_take_comparison(&scratch, sides, &done);

        if (!together.items->runs.items->judgement)
            continue;

        struct comparison comparison = gate_restore(&scratch, together, options->with_setup);
        add_result(&part, &comparison);
        add_flame_graphs(&part, &comparison);
        text_add(out, part.bytes);
        format_drain(out, options);
    }
}

/* Each part of a stream has an overview of its own. */
void format_html(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(arena);
    side_list sides = sides_to_show(&arena, reports, options->as_list);

    if (is_one_comparison(sides, options)) {
        struct comparison comparison = gate_restore(&arena, sides, options->with_setup);

        comparison_as_html(out, &comparison, options);
        return;
    }
    if (!format_runs_before(options))
        html_begin(out, true);
    add_headline(out, overall_headline(&arena, sides));
    add_stored_results(out, sides, options);
    sides = options->with_setup ? sides : sides_without_setup(&arena, sides);
    if (sides.count > 1)
        add_overview(out, sides, options);
    each (side, sides) {
        add_typical_run(out, side, format_runs_before(options) + (size_t)(side - sides.items), false);
        format_drain(out, options);
    }
    if (!format_goes_on(options))
        text_add(out, HTML_END);
}
