/* Work whose counts are known, for the probe and the self-test. The loops are in assembly, so that no compiler alters
 * them. */
#pragma once

#include "base/error.h"

/* 2 instructions a step, of which one is a branch that is always taken. */
void work_loop(uint64_t steps);
/* 6.5 instructions a step, of which two are branches. If `is_random`, one of those cannot be predicted. */
void work_branches(uint64_t steps, bool is_random);

/* Memory for chasing pointers: a small ring, and a large one that visits each page 16 times in a random order. */
struct rings {
    char *memory;
    size_t bytes, pages;
    void *near, *far;
    uint64_t far_steps; /* once round */
    bool has_code;
};

int rings_make(size_t bytes, struct rings *rings, struct error *error);
void rings_free(struct rings *rings);
/* Takes the large ring out of every cache, and its pages out of the TLB. */
void rings_make_cold(const struct rings *rings);
/* 3 instructions a step, of which one is a load that needs the one before. */
void work_chase(void *ring, uint64_t steps);

/* Puts a function that only returns in each page. False where the system forbids memory to become executable. */
bool rings_add_code(struct rings *rings);
/* Calls each of those once. */
void work_calls(const struct rings *rings);
