/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once

#include "stacks/stack_store.h"

typedef LIST(struct kernel_symbol) kernel_symbols;

/* Empty if the kernel hides its addresses from this user. */
kernel_symbols kernel_symbols_read(struct arena *arena);
/* The location of the function that has `address`; or one without a name. */
struct location *kernel_symbols_locate(kernel_symbols symbols, struct stack_store *store, uint64_t address);
