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
    return timespec_ns(now);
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

const char *time_format(struct arena *arena, uint64_t time)
{
    struct tm utc;

    gmtime_r(&(time_t){(time_t)(time / SECOND)}, &utc);
    return arena_printf(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%06uZ", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                        utc.tm_hour, utc.tm_min, utc.tm_sec, (unsigned)(time % SECOND / MICROSECOND));
}

/* Reads one of `separators`, unless that is "", then exactly `width` digits whose value is at most `largest`. */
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

static bool take_date(const char **at, uint64_t *midnight)
{
    unsigned year, month, day;

    if (!take_field(at, "", 4, 2500, &year) || !take_field(at, "-", 2, 12, &month) || !take_field(at, "-", 2, 31, &day))
        return false;

    struct tm utc = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    time_t seconds = timegm(&utc);
    *midnight = (uint64_t)seconds * SECOND;
    /* timegm turns the 30th of February into a day of March. */
    return seconds >= 0 && utc.tm_mon == (int)month - 1;
}

bool time_parse(const char *at, uint64_t *time)
{
    unsigned hour, minute, second = 0;

    if (!at || !take_date(&at, time))
        return false;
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

bool time_of_day_parse(const char *string, uint64_t earliest, uint64_t *time)
{
    SCOPED_ARENA(scratch);

    /* Any day will do that no zone can move before 1970. */
    if (!time_parse(arena_printf(&scratch, "1970-01-03T%s%s", *string && string[1] == ':' ? "0" : "", string), time))
        return false;
    *time = earliest + (*time % DAY + DAY - earliest % DAY) % DAY;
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

uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}
