/* What was checked about a machine and with what result, as `doctor` shows it. */
#pragma once

#include "base/arena.h"

enum verdict { VERDICT_OK, VERDICT_WARNING, VERDICT_PROBLEM };

struct check {
    const char *subject;
    enum verdict verdict;
    const char *message, *remedy;
};

struct checklist {
    struct arena *arena;
    LIST(struct check) checks;
};

/* All but VERDICT_OK need a remedy. Only the message is copied. */
void checklist_add(struct checklist *list, const char *subject, enum verdict verdict, const char *remedy,
                   const char *format, ...) PRINTF(5, 6);
