/* Limits on the fds that all keepers of a node may hold together. */
#pragma once

#include "base/error.h"

/* Roughly how many fds a keeper holds beside its events. Most are files of the container's cgroups. */
enum { KEEPER_OWN_FDS = 40 };

/* The kernel's table of open files, which all processes share. */
struct file_table {
    uint64_t open, most; /* `most` is fs.file-max, or UINT64_MAX if that cannot be read */
};

struct file_table file_table_read(void);

/* How many files all keepers may have open. The kernel never refuses root a file, but would refuse the containers. */
static inline uint64_t file_table_allowance(struct file_table table)
{
    return table.most / 4;
}

/* The keepers under one run_dir, and the fds of their sources. */
struct fd_demand {
    uint64_t fds, keepers;
};

/* Fails if a new keeper with `fds` would exceed a limit. `total` includes the new keeper, and `table` does not. */
int budget_check(size_t fds, struct fd_demand total, uint64_t max_fds_per_node, struct file_table table,
                 struct error *error);
