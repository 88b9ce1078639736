/* The results of the checks that `oci-perf doctor` makes of a machine. */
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

/* Appends a result. `remedy` may be NULL only for VERDICT_OK. `subject` and `remedy` are not copied. */
void checklist_add(struct checklist *list, const char *subject, enum verdict verdict, const char *remedy,
                   const char *format, ...) PRINTF(5, 6);
