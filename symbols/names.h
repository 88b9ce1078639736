/* The functions at an address, and how each language's names are made readable and equal from one build to the next. */
#pragma once

#include "base/text.h"

struct symbol {
    const char *name;
    const char *path; /* of the source file; or NULL */
    unsigned line;    /* 0 if it is not known */
    bool is_library;  /* known by its name or path to be of the language's standard library, or of a dependency */
};

/* An address to name. `symbols` gets its functions, from the outermost to the innermost inlined one. */
struct named_address {
    uint64_t address;
    LIST(struct symbol) symbols;
};

/* Sorted by address. */
typedef LIST(struct named_address) address_list;

/* The first item whose address is at least `address`; or the end of the list. */
struct named_address *addresses_from(address_list addresses, uint64_t address);
#define each_address_in(item, addresses, start, end)                                                                   \
    for (struct named_address *item = addresses_from(addresses, start);                                                \
         item < (addresses).items + (addresses).count && item->address < (end); item++)

/* A function of C, C++ or Rust, demangled, and without the suffixes that a compiler gives to its copies of it. */
struct symbol symbol_of_native(struct arena *arena, const char *name, const char *path, unsigned line);
struct symbol symbol_of_go(struct arena *arena, const char *name, const char *path, unsigned line);
/* A function by its text in the perf map of a JVM, of node or of Python. Other text is taken as it is. */
struct symbol symbol_of_jit(struct arena *arena, const char *text);
