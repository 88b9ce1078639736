/* Sums the bytes that a cgroup has read from disks and written to them. */
#pragma once

#include "cgroup/cgroup.h"

/* The major numbers of drivers such as device-mapper, whose I/O the kernel counts again on the disk below. */
struct stacked_drivers {
    uint64_t majors[6]; /* 0 for none */
};

/* Reads /proc/devices. */
struct stacked_drivers stacked_drivers_find(void);

struct disk_bytes {
    uint64_t read, written;
};

/* Sums the bytes of a cgroup's devices without counting stacked devices twice. Start with all zero. */
struct disk_sums {
    struct disk_bytes on_disks, most_on_stacked;
};

void disk_sums_add(struct disk_sums *sums, const struct stacked_drivers *stacked, uint64_t major,
                   struct disk_bytes bytes);
struct disk_bytes disk_sums_result(const struct disk_sums *sums);

/* Sums the `contents` of io.stat, or of v1's blkio.throttle.io_service_bytes_recursive. */
struct disk_bytes disk_bytes_parse(const char *contents, const struct stacked_drivers *stacked);

enum disk_coverage { DISKS_ALL_COUNTED, DISKS_SOME_COUNTED, DISKS_NONE_COUNTED };
/*
 * Which disks cgroup v1 counts. From Linux 6.10, it counts a disk only once some cgroup has had a limit on that disk.
 * `cgroup` is any located cgroup of the blkio hierarchy. `root` is as for sys_read.
 */
enum disk_coverage v1_disk_coverage(const char *root, const struct cgroup *cgroup);
