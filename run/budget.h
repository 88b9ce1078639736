/* How many fds the keepers of a node may hold. */
#pragma once

#include "base/error.h"

/* About what a keeper has open beside its events. Most are the files of the container's cgroups. */
enum { KEEPER_OWN_FDS = 40 };

/* The kernel's table of open files, which every process on the machine draws from. */
struct file_table {
    uint64_t open, most; /* `most` is fs.file-max, or UINT64_MAX if that cannot be read */
};

struct file_table file_table_read(void);
/* The part of it that all keepers together may take. */
uint64_t file_table_allowance(struct file_table table);

/* Of all the keepers under one run_dir. */
struct fd_demand {
    uint64_t fds; /* of their sources */
    uint64_t keepers;
};

/* Whether a keeper with `fds` may start. `total` includes it, and `table` does not. The error names the remedy. */
int budget_check(size_t fds, struct fd_demand total, uint64_t max_fds_per_node, struct file_table table,
                 struct error *error);
