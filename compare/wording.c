#include "compare/wording.h"

#include "base/clock.h"
#include "report/format.h"
#include "report/own_part.h"

#include <math.h>

struct scale {
    double divisor;
    const char *suffix;
};

static struct scale scale_for(struct arena *arena, double size, const char *unit)
{
    static const struct scale times[] = {{1e9, " s"}, {1e6, " ms"}, {1e3, " µs"}};
    static const struct scale sizes[] = {{0x1p30, " GiB"}, {0x1p20, " MiB"}, {0x1p10, " KiB"}};
    size_t step = 0;

    if (!same(unit, "ns") && !same(unit, "bytes"))
        return (struct scale){1, arena_printf(arena, "%s%s", *unit && !strchr("%/", *unit) ? " " : "", unit)};

    const struct scale *scales = same(unit, "ns") ? times : sizes;
    while (step + 1 < LENGTH(times) && fabs(size) < scales[step].divisor)
        step++;
    return size == 0 ? (struct scale){1, ""} : scales[step];
}

static const char *digits_of(struct arena *arena, double value)
{
    bool is_whole = value >= 0 && value == floor(value) && value < 0x1p63;

    /* The median of an even number of counts. */
    if (!is_whole && value > 0 && value < 1000 && value * 2 == floor(value * 2))
        return arena_printf(arena, "%.1f", value);
    return is_whole ? number_grouped(arena, (uint64_t)value) : number_rounded(arena, value);
}

const char *quantity_shown(struct arena *arena, double value, const char *unit)
{
    struct scale scale = scale_for(arena, value, unit);

    return arena_printf(arena, "%s%s", digits_of(arena, value / scale.divisor), scale.suffix);
}

const char *middle_shown(const struct comparison *comparison, const struct figure *figure)
{
    if (!figure->values)
        return "-";
    return arena_printf(comparison->arena, "%s%s", figure->sample.status ? "~" : "",
                        quantity_shown(comparison->arena, comparison_middle(comparison, figure), figure->sample.unit));
}

const char *range_shown(struct arena *arena, const struct figure *figure)
{
    const char *unit = figure->sample.unit;
    bool needs_unit = same(unit, "ns") || same(unit, "bytes");
    struct scale scale = scale_for(arena, figure->most, unit);

    if (!figure->values || figure->least == figure->most)
        return "";

    const char *least = number_short(arena, figure->least / scale.divisor);
    const char *most = number_short(arena, figure->most / scale.divisor);
    /* Three digits would hide a narrow range. */
    if (same(least, most)) {
        least = digits_of(arena, figure->least / scale.divisor);
        most = digits_of(arena, figure->most / scale.divisor);
    }
    return arena_printf(arena, "%s–%s%s", least, most, needs_unit ? scale.suffix : "");
}

static const char *percent_shown(struct arena *arena, double percent)
{
    double size = fabs(percent);

    return arena_printf(arena, "%+.*f%%", size < 1 ? 2 : size < 100, size < 0.005 ? 0 : percent);
}

const char *change_shown(struct arena *arena, const struct change *change)
{
    if (isnan(change->percent))
        return "";
    return isinf(change->percent) ? "from 0" : percent_shown(arena, change->percent);
}

const char *interval_shown(struct arena *arena, const struct change *change)
{
    enum { WIDEST_PERCENT = 500 };

    if (!isfinite(change->low) || !isfinite(change->high))
        return "";
    if ((change->high - change->low > WIDEST_PERCENT || change->low < -100) && !change->is_significant)
        return "too wide to tell";
    return arena_printf(arena, "%s to %s", percent_shown(arena, change->low), percent_shown(arena, change->high));
}

const char *judgement_shown(const struct comparison *comparison, const struct row *row, size_t side)
{
    const struct change *change = &row->changes[side];

    if (isnan(change->percent))
        return row->figures[row->figures[0].values ? side : 0].sample.reason ?: "";
    if (!comparison_has_repeats(comparison))
        return "";
    if (comparison->request.method == METHOD_ROUNDS)
        return change->is_significant ? "significant" : "";
    return change->is_significant ? "exceeds the noise" : "within the noise";
}

static bool is_resource(const struct row *row)
{
    return resource_find(row->name) != RESOURCE_COUNT;
}

static bool is_absent(const struct row *row, size_t side)
{
    bool has_first = row->figures[0].values, has_other = row->figures[side].values;

    return is_resource(row) ? !has_first || !has_other : !has_first && !has_other;
}

bool row_is_shown(const struct row *row, size_t side)
{
    if (is_absent(row, side))
        return false;
    return row->is_key || !is_resource(row) || row->figures[0].most != 0 || row->figures[side].most != 0;
}

static strings cells_of(const struct comparison *comparison, const char *const cells[8])
{
    strings list = {0};

    for (size_t i = 0; i < strlen(cell_alignment(comparison)); i++)
        *PUSH(comparison->arena, &list) = cells[i];
    return list;
}

const char *cell_alignment(const struct comparison *comparison)
{
    return comparison->sides.count == 1 ? "lrl" : "lrlrlrll";
}

strings heading_cells(const struct comparison *comparison, size_t side)
{
    const struct side *first = comparison->sides.items, *other = &comparison->sides.items[side];
    const char *middle = first->runs.count > 1 ? "median" : "value";

    return cells_of(comparison,
                    (const char *[]){"", side ? first->letter : middle, first->runs.count > 1 ? "range" : "",
                                     other->letter, other->runs.count > 1 ? "range" : "", "change",
                                     comparison_has_repeats(comparison) ? "interval" : "", ""});
}

strings row_cells(const struct comparison *comparison, const struct row *row, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct figure *first = row->figures, *other = &row->figures[side];
    bool stays_zero = comparison_middle(comparison, first) == 0 && comparison_middle(comparison, other) == 0;
    bool has_change = !stays_zero || row->changes[side].is_significant || !isinf(row->changes[side].percent);

    return cells_of(comparison, (const char *[]){row->name, middle_shown(comparison, first), range_shown(arena, first),
                                                 middle_shown(comparison, other), range_shown(arena, other),
                                                 has_change ? change_shown(arena, &row->changes[side]) : "",
                                                 interval_shown(arena, &row->changes[side]),
                                                 judgement_shown(comparison, row, side)});
}

const bool *columns_in_use(const struct comparison *comparison, size_t side)
{
    bool *is_used = NEW(comparison->arena, bool, strlen(cell_alignment(comparison)));

    each (row, comparison->rows) {
        strings cells = row_is_shown(row, side) ? row_cells(comparison, row, side) : (strings){0};

        for (size_t i = 0; i < cells.count; i++)
            is_used[i] |= *cells.items[i] != '\0';
    }
    return is_used;
}

const char *side_shown(struct arena *arena, const struct side *side)
{
    const struct report *first = side->runs.items;
    const char *image = first->container.image;
    strings facts = {0};

    if (image && !strstr(side->title, strrchr(image, '/') ? strrchr(image, '/') + 1 : image))
        *PUSH(arena, &facts) = image;
    each (label, first->labels)
        *PUSH(arena, &facts) = arena_printf(arena, "%s=%s", label->key, label->value);
    *PUSH(arena, &facts) = arena_printf(arena, "%zu run%s", side->runs.count, side->runs.count == 1 ? "" : "s");
    return arena_printf(arena, "%s  (%s)", side->title, join(arena, facts, ", "));
}

const char *main_cause_name(const struct comparison *comparison, size_t side)
{
    if (side >= comparison->sides.count || !comparison->slowdowns[side].findings.count)
        return NULL;
    return cause_name(comparison->slowdowns[side].findings.items->cause);
}

/* A reader who divides the two medians may get another figure, and is told why. */
static const char *with_interval(const struct comparison *comparison, const struct change *change)
{
    struct arena *arena = comparison->arena;
    const char *interval = interval_shown(arena, change);

    if (!*interval)
        return change_shown(arena, change);
    return arena_printf(arena, "%s%s; interval %s", change_shown(arena, change),
                        comparison->request.method == METHOD_ROUNDS ? " round by round" : "", interval);
}

static const char *duration_verdict(const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct row *row = comparison_row(comparison, DURATION);
    const struct change *change = &row->changes[side];
    const char *letter = comparison->sides.items[side].letter;

    if (isnan(change->percent))
        return arena_printf(arena, "%s cannot be compared with A.", letter);

    const char *times = arena_printf(arena, "%s against %s (%s)", middle_shown(comparison, &row->figures[side]),
                                     middle_shown(comparison, row->figures), with_interval(comparison, change));
    if (!comparison_has_repeats(comparison))
        return arena_printf(arena, "%s took %s. One run cannot tell a change from chance.", letter, times);
    if (!change->is_significant)
        return arena_printf(arena, "%s is not measurably slower or faster than A: %s.", letter, times);
    return arena_printf(arena, "%s is %s than A: %s.", letter, change->percent > 0 ? "slower" : "faster", times);
}

const char *verdict_shown(const struct comparison *comparison, size_t side)
{
    struct arena *arena = comparison->arena;
    const struct slowdown *slowdown = &comparison->slowdowns[side];
    const struct row *cpu_time = comparison_cpu_time(comparison);
    const char *verdict = duration_verdict(comparison, side);
    bool has_failure = report_has_failed(&comparison->means[0]) || report_has_failed(&comparison->means[side]);

    if (has_failure)
        verdict =
            arena_printf(arena, "%s failed, so the times mean little.",
                         report_has_failed(&comparison->means[side]) ? comparison->sides.items[side].letter : "A");
    if (slowdown->findings.count)
        return arena_printf(arena, "%s The main cause%s: %s.", verdict,
                            slowdown->lacks_steal ? ", steal time aside" : "", main_cause_name(comparison, side));

    bool only_cpu_time_changed = !has_failure && cpu_time && cpu_time->changes[side].is_significant &&
                                 !comparison_row(comparison, DURATION)->changes[side].is_significant;
    if (only_cpu_time_changed)
        return arena_printf(arena, "%s uses %s CPU time than A (%s). %s", comparison->sides.items[side].letter,
                            cpu_time->changes[side].percent > 0 ? "more" : "less",
                            with_interval(comparison, &cpu_time->changes[side]), verdict);
    return verdict;
}

static const char *method_shown(const struct comparison *comparison)
{
    const struct comparison_request *request = &comparison->request;
    size_t rounds = comparison->sides.items->runs.count;

    if (request->method == METHOD_ROUNDS && rounds == 1)
        return "One round cannot tell a change from chance.";
    if (request->method == METHOD_ROUNDS)
        return arena_printf(comparison->arena,
                            "Medians of %zu rounds%s. Changes are taken round by round; all intervals hold at once "
                            "with 95%% confidence.",
                            rounds, request->was_interrupted ? " (interrupted)" : "");
    if (!comparison_has_repeats(comparison))
        return "The noise is not known: that takes repeats on both sides (\"oci-perf compare\", or \"run -r N\").";
    return "Means. Each row is tested by itself at 95%, and a machine's speed drifts; \"oci-perf compare\" allows for "
           "both.";
}

static const char *setup_remark(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings known = {0}, unknown = {0};
    bool is_left_out = false, has_resources = false;

    for (size_t side = 0; side < comparison->sides.count; side++) {
        const struct setup_part *setup = &comparison->means[side].setup;
        const char *letter = comparison->sides.items[side].letter;

        is_left_out |= comparison->means[side].is_own_part;
        has_resources |= resource_value(&comparison->means[side], RESOURCE_MEMORY_PEAK) > 0;
        if (setup->is_known)
            *PUSH(arena, &known) = arena_printf(arena, "%s in %s", duration_format(arena, setup->value), letter);
        else if (!report_began_after_setup(comparison->sides.items[side].runs.items))
            *PUSH(arena, &unknown) = letter;
    }
    if (!known.count)
        return NULL;
    if (unknown.count)
        return arena_printf(arena, "The runtime's set-up is included, since it is not known for %s.",
                            join(arena, unknown, ", "));
    if (comparison->sides.count == 1)
        known.items[0] = duration_format(arena, comparison->means->setup.value);
    if (!is_left_out)
        return arena_printf(arena, "The runtime's set-up is included, and lasted %s.", join(arena, known, ", "));
    return arena_printf(arena, "The runtime's set-up lasted %s. It is left out%s.", join(arena, known, ", "),
                        has_resources ? ", except from resources such as cpu_user" : "");
}

static const char *outlier_remark(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    strings found = {0};

    each (row, comparison->rows)
        for (size_t side = 0; row->is_key && side < comparison->sides.count; side++)
            if (row->figures[side].outliers)
                *PUSH(arena, &found) = arena_printf(arena, "%zu in %s's %s", row->figures[side].outliers,
                                                    comparison->sides.items[side].letter, row->name);
    if (!found.count)
        return NULL;
    return arena_printf(arena, "Outliers: %s. The machine may have been busy, or a cache cold.",
                        join(arena, found, ", "));
}

static const struct sample *worst_sample(const struct comparison *comparison, const struct row *row)
{
    const struct sample *worst = &row->figures->sample;

    for (size_t side = 1; side < comparison->sides.count; side++)
        if (row->figures[side].sample.status >= worst->status)
            worst = &row->figures[side].sample;
    return worst;
}

/* With the sides that have it, unless all do. */
static const char *note_shown(const struct comparison *comparison, const char *note)
{
    struct arena *arena = comparison->arena;
    strings letters = {0};

    each (side, comparison->sides)
        if (strings_contain(side->runs.items->notes, note))
            *PUSH(arena, &letters) = side->letter;
    if (letters.count == comparison->sides.count)
        return note;
    return arena_printf(arena, "Only in %s: %s", join(arena, letters, ", "), note);
}

strings comparison_remarks(const struct comparison *comparison)
{
    struct arena *arena = comparison->arena;
    bool is_summary = comparison->sides.count == 1;
    const char *general[] = {is_summary ? NULL : method_shown(comparison), outlier_remark(comparison),
                             setup_remark(comparison)};
    remark_list absent = {0}, inexact = {0};
    strings remarks = {0};

    for (size_t i = 0; i < LENGTH(general); i++)
        if (general[i])
            *PUSH(arena, &remarks) = general[i];
    each (row, comparison->rows) {
        const struct sample *worst = worst_sample(comparison, row);
        size_t last = comparison->sides.count - 1;

        if (is_absent(row, last))
            remarks_add(arena, &absent, row->name, STATUS_UNSUPPORTED, worst->reason ?: "it was not measured");
        else if (row_is_shown(row, last) && worst->status && status_has_value(worst->status))
            remarks_add(arena, &inexact, row->name, worst->status, worst->reason);
    }
    each (remark, inexact)
        *PUSH(arena, &remarks) = arena_printf(arena, "~ %s", remark_shown(arena, remark));
    each (remark, absent)
        *PUSH(arena, &remarks) =
            arena_printf(arena, "Not %s: %s", is_summary ? "measured" : "compared", remark_shown(arena, remark));
    each (side, comparison->sides) {
        each (note, side->runs.items->notes) {
            const char *remark = note_shown(comparison, *note);

            if (!strings_contain(remarks, remark))
                *PUSH(arena, &remarks) = remark;
        }
    }
    return remarks;
}

statement_list comparison_verdicts(const struct comparison *comparison)
{
    statement_list statements = {0};

    for (size_t side = 1; side < comparison->sides.count; side++) {
        *PUSH(comparison->arena, &statements) = (struct statement){verdict_shown(comparison, side), STYLE_BOLD};
        each (finding, comparison->slowdowns[side].findings)
            *PUSH(comparison->arena, &statements) =
                (struct statement){finding->message, finding->cause <= CAUSE_FAILED ? STYLE_BAD : STYLE_WARNING};
    }
    return statements;
}

statement_list comparison_rulings(const struct comparison *comparison)
{
    static const enum style styles[] = {[RULING_PASSED] = STYLE_GOOD,
                                        [RULING_UNSURE] = STYLE_GOOD,
                                        [RULING_UNDECIDED] = STYLE_WARNING,
                                        [RULING_UNFIT] = STYLE_BAD,
                                        [RULING_FAILED] = STYLE_BAD};
    struct arena *arena = comparison->arena;
    statement_list statements = {0};

    each (ruling, comparison->rulings)
        *PUSH(arena, &statements) = (struct statement){ruling->message, styles[ruling->outcome]};
    each (warning, comparison->warnings)
        *PUSH(arena, &statements) = (struct statement){arena_printf(arena, "warning: %s", *warning), STYLE_WARNING};
    return statements;
}
