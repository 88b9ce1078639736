#include "query/time_range.h"

#include "base/clock.h"

static int parse_time(const char *name, const char *text, uint64_t now, uint64_t earliest, uint64_t *time,
                      struct error *error)
{
    uint64_t age;

    if (duration_parse(text, &age))
        *time = now - MIN(age, now - 1);
    else if (!time_parse(text, time) && !time_of_day_parse(text, earliest, time))
        return fail_as_usage(
            error,
            "--%s takes an age such as 30m, 2h or 7d, a time of day in UTC such as 07:24, a date such as "
            "2026-01-31, or an RFC 3339 time; not \"%s\"",
            name, text);
    return 0;
}

int time_range_parse(const char *since, const char *until, uint64_t now, struct time_range *range, struct error *error)
{
    SCOPED_ARENA(scratch);
    uint64_t a_day_ago = excess(now, DAY) + 1;

    *range = (struct time_range){0};
    if (since && parse_time("since", since, now, a_day_ago, &range->since, error) < 0)
        return -1;
    if (until && parse_time("until", until, now, since ? range->since : a_day_ago, &range->until, error) < 0)
        return -1;
    if (until && range->until < range->since)
        return fail_as_usage(error, "--until (%.19sZ) is before --since (%.19sZ)", time_format(&scratch, range->until),
                             time_format(&scratch, range->since));
    return 0;
}
