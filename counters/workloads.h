/* Loops with known event counts, for testing the counters. They are in assembly, so that no compiler alters them. */
#pragma once

#include "base/error.h"

/* Runs 2 instructions a step, of which one is a taken branch. In all these loops `steps` must not be 0. */
void work_loop(uint64_t steps);
/*
 * Runs 2 branches and 4 or 5 other instructions a step. If `is_random`, one branch is unpredictable, and the mean 6.5.
 */
void work_branches(uint64_t steps, bool is_random);

/* Two circular linked lists: `near` fits in one page, and `far` visits each page 16 times in a random order. */
struct rings {
    char *memory;
    size_t bytes, pages;
    void *near, *far;
    uint64_t far_steps; /* the length of `far` */
    bool has_code;
};

/* Maps `bytes` of memory, and builds both lists in it. Fails if mmap does. The caller calls rings_free. */
int rings_make(size_t bytes, struct rings *rings, struct error *error);
void rings_free(struct rings *rings);
/* Evicts `far` from every cache, and its pages from the TLB. The memory is read-only afterwards. */
void rings_make_cold(const struct rings *rings);
/* Follows `ring`. Runs 3 instructions a step, of which one is a load that depends on the load before. */
void work_chase(void *ring, uint64_t steps);

/* Writes a function that only returns into each page. False if the system forbids making the memory executable. */
bool rings_add_code(struct rings *rings);
/* Calls each function of rings_add_code once. */
void work_calls(const struct rings *rings);
