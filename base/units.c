#include "base/units.h"

#include "base/text.h"

#include <math.h>

static const char *group_digits(struct arena *arena, const char *number)
{
    struct text grouped = {.arena = arena};

    text_append(&grouped, number, *number == '-');
    number += *number == '-';
    for (size_t left = strspn(number, "0123456789"); left; left--)
        text_printf(&grouped, "%c%s", *number++, left > 1 && left % 3 == 1 ? "," : "");
    text_add(&grouped, number);
    return grouped.bytes;
}

const char *number_grouped(struct arena *arena, uint64_t number)
{
    return group_digits(arena, arena_printf(arena, "%llu", (unsigned long long)number));
}

const char *number_rounded(struct arena *arena, double number)
{
    double size = fabs(number);

    if (size < 0.01)
        return arena_printf(arena, "%.2g", number);
    return group_digits(arena, arena_printf(arena, "%.*f",
                                            size < 10     ? 3
                                            : size < 100  ? 2
                                            : size < 1000 ? 1
                                                          : 0,
                                            number));
}

const char *number_short(struct arena *arena, double number)
{
    const char *suffix = " kMGTPE";

    for (; fabs(number) >= 999.5 && suffix[1]; suffix++)
        number /= 1000;
    return arena_printf(arena, "%.3g%.*s", fabs(number) < 0.0005 ? 0 : number, *suffix != ' ', suffix);
}

const char *bytes_format(struct arena *arena, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;

    for (; bytes >= 999.5 && unit + 1 < LENGTH(units); unit++)
        bytes /= 1024;
    return arena_printf(arena, "%.3g %s", bytes, units[unit]);
}
