#include "cgroup/disks.h"

#include "base/file.h"
#include "cgroup/files.h"

struct stacked_drivers stacked_drivers_find(void)
{
    static const char *const names[] = {" device-mapper\n", " md\n", " mdp\n", " loop\n", " bcache\n", " drbd\n"};
    SCOPED_ARENA(scratch);
    const char *devices = arena_printf(&scratch, "%s\n", sys_read(&scratch, NULL, "/proc/devices") ?: "");
    const char *block = strstr(devices, "Block devices:\n") ?: "";
    struct stacked_drivers stacked = {0};

    for (size_t i = 0; i < LENGTH(names); i++) {
        const char *name = strstr(block, names[i]);

        if (name)
            stacked.majors[i] = strtoul(memrchr(block, '\n', (size_t)(name - block)), NULL, 10);
    }
    return stacked;
}

static uint64_t number_in_line(const char *line, const char *before)
{
    const char *found = memmem(line, strcspn(line, "\n"), before, strlen(before));

    return found ? strtoull(found + strlen(before), NULL, 10) : 0;
}

void disk_sums_add(struct disk_sums *sums, const struct stacked_drivers *stacked, uint64_t major,
                   struct disk_bytes bytes)
{
    bool is_stacked = false;

    for (size_t i = 0; i < LENGTH(stacked->majors); i++)
        is_stacked |= stacked->majors[i] == major;
    if (is_stacked) {
        sums->most_on_stacked.read = MAX(sums->most_on_stacked.read, bytes.read);
        sums->most_on_stacked.written = MAX(sums->most_on_stacked.written, bytes.written);
    } else {
        sums->on_disks.read += bytes.read;
        sums->on_disks.written += bytes.written;
    }
}

/* Some stacked drivers charge the disks below to no cgroup. The stacked device's own bytes are used then. */
struct disk_bytes disk_sums_result(const struct disk_sums *sums)
{
    return (struct disk_bytes){sums->on_disks.read ?: sums->most_on_stacked.read,
                               sums->on_disks.written ?: sums->most_on_stacked.written};
}

/* A line begins "MAJOR:MINOR". */
struct disk_bytes disk_bytes_parse(const char *contents, const struct stacked_drivers *stacked)
{
    struct disk_sums sums = {0};

    for (const char *line = contents; *line; line += strspn(line, "\n")) {
        struct disk_bytes bytes = {number_in_line(line, " rbytes=") + number_in_line(line, " Read "),
                                   number_in_line(line, " wbytes=") + number_in_line(line, " Write ")};

        disk_sums_add(&sums, stacked, strtoul(line, NULL, 10), bytes);
        line += strcspn(line, "\n");
    }
    return disk_sums_result(&sums);
}

/* False for an empty or hidden disk, and for one that passes its I/O to other disks, which are checked themselves. */
static bool needs_counting(struct arena *arena, const char *root, const char *disk)
{
    bool has_medium = strtoull(sys_read(arena, root, "/sys/block/%s/size", disk) ?: "", NULL, 10);
    bool is_hidden = same(sys_read(arena, root, "/sys/block/%s/hidden", disk), "1");

    return has_medium && !is_hidden && !sys_list(arena, root, "/sys/block/%s/slaves", disk).count;
}

/* The hierarchy's top lists each disk that is counted, in lines that begin "MAJOR:MINOR ". */
enum disk_coverage v1_disk_coverage(const char *root, const struct cgroup *cgroup)
{
    SCOPED_ARENA(scratch);
    size_t path_length = same(cgroup->path, "/") ? 0 : strlen(cgroup->path);
    int top_length = (int)(strlen(cgroup->directory) - MIN(path_length, strlen(cgroup->directory)));
    const char *path =
        arena_printf(&scratch, "%.*s/%s", top_length, cgroup->directory, cgroup_file_types[FILE_IO_STAT].v1);
    struct text counted = {.arena = &scratch};

    text_add(&counted, "\n");
    if (file_read(AT_FDCWD, path, &counted, &(struct error){0}) < 0)
        return DISKS_ALL_COUNTED;
    if (!strchr(text_string(&counted), ':'))
        return DISKS_NONE_COUNTED;

    strings disks = sys_list(&scratch, root, "/sys/block");
    each (disk, disks) {
        const char *number = sys_read(&scratch, root, "/sys/block/%s/dev", *disk);

        if (number && !strstr(counted.bytes, arena_printf(&scratch, "\n%s ", number)) &&
            needs_counting(&scratch, root, *disk))
            return DISKS_SOME_COUNTED;
    }
    return DISKS_ALL_COUNTED;
}
