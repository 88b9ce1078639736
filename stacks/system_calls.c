#include "stacks/system_calls.h"

#include <seccomp.h>

void system_calls_add_rows(struct arena *arena, const struct sleeps_bpf *bpf, struct table *table)
{
    uint64_t counts[MOST_SYSTEM_CALLS];

    sleeps_read_system_calls(bpf, counts);
    for (int number = 0; number < MOST_SYSTEM_CALLS; number++) {
        char *name = counts[number] ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number) : NULL;

        if (counts[number])
            table_add_row(arena, table,
                          (struct table_row){{name ?: arena_printf(arena, "number %d", number)}, counts[number]});
        free(name);
    }
}
