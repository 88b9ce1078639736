#include "base/status.h"

#include "base/text.h"

static const char *const names[] = {"counted", "scaled",      "incomplete", "undefined",
                                    "starved", "unsupported", "denied",     "invalid"};

const char *status_name(enum status status)
{
    return names[status];
}

bool status_parse(const char *name, enum status *status)
{
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (same(name, names[i])) {
            *status = (enum status)i;
            return true;
        }
    }
    return false;
}

static void add_saturating(uint64_t *sum, uint64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = UINT64_MAX;
}

void count_add(struct count *sum, const struct count *more)
{
    add_saturating(&sum->value, more->value);
    add_saturating(&sum->raw, more->raw);
    add_saturating(&sum->enabled_ns, more->enabled_ns);
    add_saturating(&sum->running_ns, more->running_ns);
}

bool count_has_overflowed(const struct count *count)
{
    return count->value == UINT64_MAX;
}

double count_coverage(const struct count *count)
{
    return count->running_ns >= count->enabled_ns ? 1 : (double)count->running_ns / (double)count->enabled_ns;
}

uint64_t count_round(double number)
{
    if (number >= 0x1p64)
        return UINT64_MAX;
    return number > 0 ? (uint64_t)(number + 0.5) : 0;
}
