#include "run/budget.h"

#include "base/file.h"

#include <inttypes.h>

struct file_table file_table_read(void)
{
    SCOPED_ARENA(scratch);
    /* The fields are the open files, the unused ones, and the limit. */
    strings fields = split(&scratch, sys_read(&scratch, NULL, "/proc/sys/fs/file-nr"), " \t");
    struct file_table table;

    if (fields.count == 3 && parse_u64(fields.items[0], &table.open) && parse_u64(fields.items[2], &table.most))
        return table;
    return (struct file_table){0, UINT64_MAX};
}

int budget_check(size_t fds, struct fd_demand total, uint64_t max_fds_per_node, struct file_table table,
                 struct error *error)
{
    uint64_t keepers_files = total.fds + total.keepers * KEEPER_OWN_FDS;
    uint64_t all_files = table.open + fds + KEEPER_OWN_FDS;

    if (total.fds > max_fds_per_node)
        return fail(error,
                    "its %zu fds would bring the node to %" PRIu64 ", but \"max_fds_per_node\" allows only %" PRIu64
                    "; raise that setting or use the shared backend",
                    fds, total.fds, max_fds_per_node);
    if (keepers_files > file_table_allowance(table))
        return fail(error,
                    "with its %zu fds, oci-perf would hold %" PRIu64
                    " open files, over a quarter of fs.file-max (%" PRIu64
                    "); raise that sysctl or use the shared backend",
                    fds, keepers_files, table.most);
    if (all_files > table.most - file_table_allowance(table))
        return fail(error,
                    "with its %zu fds, the machine would have %" PRIu64
                    " open files, over three quarters of fs.file-max (%" PRIu64
                    "); raise that sysctl or use the shared backend",
                    fds, all_files, table.most);
    return 0;
}
