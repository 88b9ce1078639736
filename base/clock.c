#include "base/clock.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>

uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

int milliseconds_until(uint64_t deadline)
{
    uint64_t now = monotonic_ns();

    return deadline <= now ? 0 : (int)MIN((deadline - now - 1) / MILLISECOND + 1, INT_MAX);
}

void sleep_ns(uint64_t duration)
{
    ppoll(NULL, 0, &(struct timespec){(time_t)(duration / SECOND), (long)(duration % SECOND)}, NULL);
}

/* The calendar is done here because gmtime and timegm load the time zone file, at every container's start. */
static unsigned days_in_month(unsigned year, unsigned month)
{
    static const unsigned char days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    return days[month - 1] + (unsigned)(month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static unsigned days_in_year(unsigned year)
{
    return 337 + days_in_month(year, 2);
}

const char *time_format(struct arena *arena, uint64_t time)
{
    unsigned year = 1970, month = 1, day = (unsigned)(time / DAY), second = (unsigned)(time % DAY / SECOND);

    while (day >= days_in_year(year))
        day -= days_in_year(year++);
    while (day >= days_in_month(year, month))
        day -= days_in_month(year, month++);
    return arena_printf(arena, "%04u-%02u-%02uT%02u:%02u:%02u.%06uZ", year, month, day + 1, second / 3600,
                        second / 60 % 60, second % 60, (unsigned)(time % SECOND / MICROSECOND));
}

/* One of the separators, if any are given, then exactly `width` digits that make at most `largest`. */
static bool take_field(const char **at, const char *separators, unsigned width, unsigned largest, unsigned *field)
{
    const char *c = *at;

    if (*separators && (!*c || !strchr(separators, *c++)))
        return false;
    for (*field = 0; width; width--, c++) {
        if (!isdigit((unsigned char)*c))
            return false;
        *field = *field * 10 + (unsigned)(*c - '0');
    }
    *at = c;
    return *field <= largest;
}

bool time_parse(const char *at, uint64_t *time)
{
    unsigned year, month, day, hour, minute, second = 0;

    if (!at || !take_field(&at, "", 4, 2500, &year) || !take_field(&at, "-", 2, 12, &month) ||
        !take_field(&at, "-", 2, 31, &day) || year < 1970 || !month || !day || day > days_in_month(year, month))
        return false;
    while (--month)
        day += days_in_month(year, month);
    while (year > 1970)
        day += days_in_year(--year);
    *time = (day - 1) * DAY;
    if (!*at)
        return true;

    if (!take_field(&at, "Tt ", 2, 23, &hour) || !take_field(&at, ":", 2, 59, &minute) ||
        (*at == ':' && !take_field(&at, ":", 2, 60, &second)))
        return false;
    *time += hour * HOUR + minute * MINUTE + second * SECOND;
    if (*at == '.')
        for (uint64_t place = SECOND / 10; isdigit((unsigned char)*++at); place /= 10)
            *time += (uint64_t)(*at - '0') * place;
    if (!*at || same(at, "Z") || same(at, "z"))
        return true;

    bool ahead = *at == '+';
    if (!take_field(&at, "+-", 2, 23, &hour) || !take_field(&at, ":", 2, 59, &minute) || *at)
        return false;
    uint64_t offset = hour * HOUR + minute * MINUTE;
    *time = ahead ? *time - MIN(offset, *time) : *time + offset;
    return true;
}

const char *duration_format(struct arena *arena, uint64_t duration)
{
    if (duration < SECOND - MILLISECOND / 2)
        return arena_printf(arena, "%.3g ms", (double)duration / MILLISECOND);
    if (duration < MINUTE)
        return arena_printf(arena, "%.3g s", (double)duration / SECOND);
    if (duration < HOUR)
        return arena_printf(arena, "%" PRIu64 " min %" PRIu64 " s", duration / MINUTE, duration % MINUTE / SECOND);
    if (duration < DAY)
        return arena_printf(arena, "%" PRIu64 " h %" PRIu64 " min", duration / HOUR, duration % HOUR / MINUTE);
    return arena_printf(arena, "%" PRIu64 " d %" PRIu64 " h", duration / DAY, duration % DAY / HOUR);
}

bool duration_parse(const char *string, uint64_t *duration)
{
    static const struct {
        const char *suffix;
        uint64_t length;
    } units[] = {{"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE}, {"min", MINUTE}, {"h", HOUR}, {"d", DAY}};
    char *suffix;
    double number = strtod(string, &suffix);

    for (size_t i = 0; i < LENGTH(units); i++) {
        double length = number * (double)units[i].length;

        if (suffix != string && same(suffix, units[i].suffix) && length >= 0 && length < 1e19) {
            *duration = (uint64_t)length;
            return true;
        }
    }
    return false;
}
