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

void count_add(struct count *sum, const struct count *more)
{
    sum->value += more->value;
    sum->raw += more->raw;
    sum->enabled_ns += more->enabled_ns;
    sum->running_ns += more->running_ns;
}

double count_coverage(const struct count *count)
{
    return count->running_ns >= count->enabled_ns ? 1 : (double)count->running_ns / (double)count->enabled_ns;
}
