/* The bytes that a cgroup has read from disks and written to them. */
#pragma once

#include "cgroup/cgroup.h"

/* The major numbers of drivers that pass their I/O on to other disks, where the kernel counts it again. */
struct stacked_drivers {
    uint64_t majors[6]; /* 0 for none */
};

struct stacked_drivers stacked_drivers_find(void);

struct disk_bytes {
    uint64_t read, written;
};

/* Adds up a cgroup's disks, and counts nothing twice. */
struct disk_sums {
    struct disk_bytes on_disks, most_on_stacked;
};

void disk_sums_add(struct disk_sums *sums, const struct stacked_drivers *stacked, uint64_t major,
                   struct disk_bytes bytes);
struct disk_bytes disk_sums_result(const struct disk_sums *sums);

/* From io.stat, or v1's blkio.throttle.io_service_bytes_recursive. */
struct disk_bytes disk_bytes_parse(const char *contents, const struct stacked_drivers *stacked);

enum disk_coverage { DISKS_ALL_COUNTED, DISKS_SOME_COUNTED, DISKS_NONE_COUNTED };
/*
 * From Linux 6.10, v1 counts a disk's bytes only once some cgroup has had a limit on that disk. `cgroup` is any of the
 * blkio hierarchy, and `root` the replaceable root of /sys/block, or NULL.
 */
enum disk_coverage v1_disk_coverage(const char *root, const struct cgroup *cgroup);
