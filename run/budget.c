#include "run/budget.h"

#include "base/file.h"

#include <inttypes.h>

struct file_table file_table_read(void)
{
    SCOPED_ARENA(scratch);
    /* Open, unused, and the most. */
    strings fields = split(&scratch, sys_read(&scratch, NULL, "/proc/sys/fs/file-nr"), " \t");
    struct file_table table;

    if (fields.count == 3 && parse_u64(fields.items[0], &table.open) && parse_u64(fields.items[2], &table.most))
        return table;
    return (struct file_table){0, UINT64_MAX};
}

/* The kernel never refuses root a file, so keepers would fill the table and leave the containers to fail. */
uint64_t file_table_allowance(struct file_table table)
{
    return table.most / 4;
}

int budget_check(size_t fds, struct fd_demand total, uint64_t max_fds_per_node, struct file_table table,
                 struct error *error)
{
    uint64_t keepers_files = total.fds + total.keepers * KEEPER_OWN_FDS;
    uint64_t all_files = table.open + fds + KEEPER_OWN_FDS;

    if (total.fds > max_fds_per_node)
        return fail(error,
                    "its %zu fds would bring the node to %" PRIu64 ", and the budget is %" PRIu64
                    "; raise \"max_fds_per_node\" or use the shared backend",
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
