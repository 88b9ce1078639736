#include "base/directory_identity.h"

#include "base/file.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

struct directory_identity directory_identity_of(const char *directory)
{
    SCOPED_ARENA(scratch);
    struct stat own, parent;

    if (stat(directory, &own) < 0 || stat(dirname(arena_strdup(&scratch, directory)), &parent) < 0)
        return (struct directory_identity){0};
    return (struct directory_identity){own.st_dev, own.st_ino, parent.st_ino};
}

bool nearest_ancestor(const char *path, struct ancestor *ancestor)
{
    SCOPED_ARENA(scratch);
    char *existing = arena_strdup(&scratch, path);
    struct statfs file_system;
    struct statx status;
    unsigned levels_up = 0;

    for (; statx(AT_FDCWD, existing, 0, STATX_INO, &status) < 0; levels_up++) {
        if (errno != ENOENT || !strchr(existing, '/') || same(existing, "/"))
            return false;
        existing = dirname(existing);
    }
    if (statfs(existing, &file_system) < 0)
        return false;
    *ancestor = (struct ancestor){makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                                  (long)file_system.f_type, levels_up, status.stx_attributes & STATX_ATTR_MOUNT_ROOT};
    return true;
}

bool directory_is_visible(struct directory_identity place, const char *directory)
{
    struct ancestor nearest;

    if (!nearest_ancestor(directory, &nearest) || nearest.device != place.device)
        return false;
    if (nearest.levels_up)
        return nearest.levels_up == 1 && nearest.inode == place.parent_inode;
    if (nearest.inode == place.inode)
        return true;
    return !nearest.is_mount_root && directory_identity_of(directory).parent_inode == place.parent_inode;
}
