#include "analysis/quantity.h"

#include "base/units.h"

#include <math.h>

#define LEAST_PERCENT_AS_FACTOR 300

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
    if (same(unit, "bytes") && size != 0 && fabs(size) < 1000)
        return (struct scale){1, " B"};

    const struct scale *scales = same(unit, "ns") ? times : sizes;
    while (step + 1 < LENGTH(times) && fabs(size) < scales[step].divisor)
        step++;
    return size == 0 ? (struct scale){1, ""} : scales[step];
}

static const char *digits_of(struct arena *arena, double value)
{
    bool is_whole = value >= 0 && value == floor(value) && value < 0x1p63;

    /* The mean of two counts. */
    if (!is_whole && value > 0 && value < 1000 && value * 2 == floor(value * 2))
        return arena_printf(arena, "%.1f", value);
    return is_whole ? number_grouped(arena, (uint64_t)value) : number_rounded(arena, value);
}

const char *quantity_shown(struct arena *arena, double value, const char *unit)
{
    struct scale scale = scale_for(arena, value, unit);

    return arena_printf(arena, "%s%s", digits_of(arena, value / scale.divisor), scale.suffix);
}

const char *mean_shown(struct arena *arena, const struct distribution *distribution)
{
    if (!distribution->values)
        return "-";
    return arena_printf(arena, "%s%s",
                        distribution->sample.bound == BOUND_UPPER ? "≤"
                        : distribution->sample.status             ? "~"
                                                                  : "",
                        quantity_shown(arena, distribution->sample.mean, distribution->sample.unit));
}

const char *range_shown(struct arena *arena, const struct distribution *distribution)
{
    const char *unit = distribution->sample.unit;
    bool needs_unit = same(unit, "ns") || same(unit, "bytes");
    struct scale scale = scale_for(arena, distribution->most, unit);

    if (!distribution->values || distribution->least == distribution->most)
        return "";

    const char *least = number_short(arena, distribution->least / scale.divisor);
    const char *most = number_short(arena, distribution->most / scale.divisor);
    /* Three digits would hide a narrow range. */
    if (same(least, most)) {
        least = digits_of(arena, distribution->least / scale.divisor);
        most = digits_of(arena, distribution->most / scale.divisor);
    }
    return arena_printf(arena, "%s–%s%s", least, most, needs_unit ? scale.suffix : "");
}

bool is_shown_as_factor(double percent)
{
    return percent >= LEAST_PERCENT_AS_FACTOR;
}

static const char *factor_shown(struct arena *arena, double percent)
{
    double factor = 1 + percent / 100;

    return factor < 9.95 ? arena_printf(arena, "%.1f", factor) : number_grouped(arena, count_round(factor));
}

const char *change_shown(struct arena *arena, double percent)
{
    if (!isfinite(percent))
        return isnan(percent) ? "" : "from 0";
    if (is_shown_as_factor(percent))
        return arena_printf(arena, "%s times", factor_shown(arena, percent));
    return arena_printf(arena, "%+.*f%%", fabs(percent) < 1 ? 2 : fabs(percent) < 100,
                        fabs(percent) < 0.005 ? 0 : percent);
}

const char *interval_shown(struct arena *arena, struct percentages change)
{
    if (!isfinite(change.low) || !isfinite(change.high))
        return "";
    if (change.low > 0 && is_shown_as_factor(change.high)) {
        const char *low = factor_shown(arena, change.low), *high = factor_shown(arena, change.high);

        if (same(low, high))
            return arena_printf(arena, "%.2f to %.2f times", 1 + change.low / 100, 1 + change.high / 100);
        return arena_printf(arena, "%s to %s times", low, high);
    }
    return arena_printf(arena, "%s to %s", change_shown(arena, change.low), change_shown(arena, change.high));
}
