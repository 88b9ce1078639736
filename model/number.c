#include "model/number.h"

#include "base/text.h"

#include <math.h>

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

struct count count_subtract(const struct count *later, const struct count *earlier)
{
    return (struct count){excess(later->value, earlier->value), excess(later->raw, earlier->raw),
                          excess(later->enabled_ns, earlier->enabled_ns),
                          excess(later->running_ns, earlier->running_ns)};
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

double number_value(const struct number *number)
{
    return status_has_value(number->status) ? (double)number->count.value * number->scale : NAN;
}

bool number_is_named(const struct number *number, const char *name)
{
    return starts_with(number->name, name) && strchr(":", number->name[strlen(name)]);
}

struct number *numbers_find(number_list numbers, const char *name)
{
    each (number, numbers)
        if (same(number->name, name))
            return number;
    return NULL;
}
