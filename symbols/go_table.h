/*
 * Reads .gopclntab, the table that the runtime of Go 1.18 or later uses for its own stack traces. Stripping leaves it
 * in the program, and a Go program has no other data for unwinding. Every offset in it is checked before it is used.
 */
#pragma once

#include "symbols/names.h"
#include "symbols/protocol.h"

struct bytes {
    const uint8_t *start;
    size_t size;
};

struct go_table {
    /* The caller sets these three. */
    struct bytes all;          /* the section */
    uint64_t text;             /* the address of Go's first function; 0 to take it from the table */
    struct bytes inline_trees; /* what follows the linker's symbol "go:func.*"; empty to name no inlined function */

    bool has_start_lines; /* from Go 1.20 */
    unsigned instruction_size;
    uint64_t function_count;
    struct bytes names, units, paths, values, functions;
};

/* Reads the header. False if it is damaged or of an unknown version, or if the address of the code is not known. */
bool go_table_open(struct go_table *table);
/* Gives RULE_NONE for an address outside Go's code. */
struct unwind_rule go_table_rule(const struct go_table *table, uint64_t address);
/* Names an address, unless it is outside Go's code. The names may point into the table. */
void go_table_name(struct arena *arena, const struct go_table *table, struct named_address *item);
