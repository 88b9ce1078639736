#include "model/status.h"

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
