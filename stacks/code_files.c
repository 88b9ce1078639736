#include "stacks/code_files.h"

#include "base/file.h"
#include "model/stacks.h"
#include "symbols/protocol.h"

#include <elf.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

/* Opens the file behind an O_PATH fd for reading. */
static int reopen(int path_fd, mode_t type)
{
    SCOPED_ARENA(scratch);
    struct stat status;

    if (path_fd < 0 || fstat(path_fd, &status) < 0 || (status.st_mode & S_IFMT) != type)
        return -1;
    if (type == S_IFDIR)
        return fcntl(path_fd, F_DUPFD_CLOEXEC, 0);
    return open(arena_printf(&scratch, "/proc/self/fd/%d", path_fd), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_below(int dir, const char *path, mode_t type)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD reached = dir < 0 ? -1 : fcntl(dir, F_DUPFD_CLOEXEC, 0);

    for (char *rest = arena_strdup(&scratch, path); rest && reached >= 0;) {
        const char *name = strsep(&rest, "/");

        if (!*name)
            continue;

        SCOPED_FD parent = fd_take(&reached);
        reached = same(name, "..") ? -1 : openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return reopen(reached, type);
}

static int open_proc_link(pid_t pid, const char *name)
{
    SCOPED_ARENA(scratch);

    return open(arena_printf(&scratch, "/proc/%d/%s", pid, name), O_PATH | O_CLOEXEC);
}

void code_files_note_root(struct code_files *files, pid_t pid)
{
    int root = open_proc_link(pid, "root");

    if (root >= 0) {
        fd_close(&files->root);
        files->root = root;
    }
}

/* Takes over `fd`. An overlay file system has a device of its own, and may use the high bits of an inode's number. */
static bool take_if_mapped(struct code_file *file, int fd, const struct mapped_file *mapping)
{
    if (fd >= 0 && fstat(fd, &file->status) == 0 && (uint32_t)file->status.st_ino == (uint32_t)mapping->inode)
        file->fd = fd;
    else
        fd_close(&fd);
    return file->fd >= 0;
}

static bool has_path(int fd, const char *path)
{
    SCOPED_ARENA(scratch);
    char target[PATH_MAX] = "";

    return fd >= 0 && readlink(arena_printf(&scratch, "/proc/self/fd/%d", fd), target, sizeof target - 1) > 0 &&
           same(target, path);
}

/* Only root may open map_files, and only while the mapping exists; but that also finds a file that was deleted. */
static bool open_mapped(const struct code_files *files, struct code_file *file, const struct mapped_file *mapping)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD link =
        open_proc_link(mapping->pid, arena_printf(&scratch, "map_files/%llx-%llx", (unsigned long long)mapping->start,
                                                  (unsigned long long)mapping->end));
    SCOPED_FD root = open_proc_link(mapping->pid, "root");

    /* A file that an overlay has copied up keeps its old inode's number, so its path must do. */
    if (has_path(link, mapping->path) && (file->fd = reopen(link, S_IFREG)) >= 0)
        return fstat(file->fd, &file->status) == 0;
    return take_if_mapped(file, reopen(link, S_IFREG), mapping) ||
           take_if_mapped(file, open_below(root, mapping->path, S_IFREG), mapping) ||
           take_if_mapped(file, open_below(files->root, mapping->path, S_IFREG), mapping);
}

static bool is_own_code(struct arena *arena, const char *path, const char *name)
{
    const char *without_version = arena_strndup(arena, name, strcspn(name, "0123456789.-"));

    if (strstr(name, ".so") || ends_with(name, ".node"))
        return !strstr(path, "/lib/") && !strstr(path, "/lib64/") && !strstr(path, "/node_modules/");
    return !strings_contain(STRINGS("python", "pypy", "node", "nodejs", "java", "ruby", "perl", "php", "lua", "luajit",
                                    "sh", "ash", "bash", "dash", "busybox"),
                            without_version);
}

static struct code_file *add_file(struct code_files *files, const char *object)
{
    struct code_file *file = *PUSH(files->arena, &files->all) = NEW(files->arena, struct code_file, 1);

    *file = (struct code_file){object, .fd = -1, .debug_fd = -1};
    return file;
}

/* Every 64-bit process has the same vDSO as this one. */
static struct code_file *add_vdso(struct code_files *files)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct code_file *file = add_file(files, "vdso");

    file->number = files->open_count++;
    file->fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (image && (write_all(file->fd, (const char *)image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)) < 0 ||
                  fstat(file->fd, &file->status) < 0))
        fd_close(&file->fd);
    return file;
}

static struct code_file *add_mapped_file(struct code_files *files, const char *path)
{
    char *name = arena_strdup(files->arena, strrchr(path, '/') + 1);

    if (ends_with(name, " (deleted)"))
        *strrchr(name, ' ') = '\0';

    struct code_file *file = add_file(files, name);
    file->is_own = is_own_code(files->arena, path, name);
    return file;
}

struct code_file *code_files_find(struct code_files *files, const struct mapped_file *mapping)
{
    const uint64_t key[] = {mapping->device, mapping->inode, mapping->generation};

    if (same(mapping->path, "[vdso]") && mapping->start > UINT32_MAX)
        return files->vdso = files->vdso ?: add_vdso(files);
    if (!mapping->inode || *mapping->path != '/' ||
        starts_with_any(mapping->path, STRINGS("//", "/dev/zero", "/anon_hugepage")))
        return NULL;

    void **slot = hash_map_slot(&files->by_inode, key, sizeof key);
    if (!*slot || code_file_has_changed(*slot))
        *slot = add_mapped_file(files, mapping->path);

    /* One number is left for the vDSO. */
    struct code_file *file = *slot;
    if (file->fd < 0 && files->open_count < MOST_SYMBOL_FILES - 1 && open_mapped(files, file, mapping))
        file->number = files->open_count++;
    return file;
}

struct code_file *code_files_add_jit(struct code_files *files)
{
    struct code_file *file = add_file(files, JIT_OBJECT);

    file->is_jit = file->is_own = true;
    return file;
}

bool code_file_has_changed(const struct code_file *file)
{
    struct stat now;

    return !file->is_jit && file->fd >= 0 && fstat(file->fd, &now) == 0 &&
           (now.st_size != file->status.st_size ||
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}
