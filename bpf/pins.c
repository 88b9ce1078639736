#include "bpf/pins.h"

#include "base/file.h"
#include "bpf/shared_layout.h"

#include <errno.h>
#include <limits.h>
#include <linux/bpf.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel wants the unused end of the union to be zero, which an initialiser does not promise. */
#define EMPTY_ATTR(name)                                                                                               \
    union bpf_attr name;                                                                                               \
    memset(&(name), 0, sizeof(name))

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

const char *pin_path(struct arena *arena, const char *bpf_dir, const char *name)
{
    return arena_printf(arena, "%s/" SHARED_LAYOUT "/%s", bpf_dir, name);
}

int private_bpf_dir(struct arena *arena, const char **bpf_dir)
{
    SCOPED_FD context = (int)syscall(SYS_fsopen, "bpf", FSOPEN_CLOEXEC);

    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;

    int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    if (mount >= 0)
        *bpf_dir = arena_printf(arena, "/proc/%d/fd/%d", getpid(), mount);
    return mount;
}

bool pin_exists(const char *bpf_dir, const char *name)
{
    SCOPED_ARENA(scratch);

    return access(pin_path(&scratch, bpf_dir, name), F_OK) == 0;
}

/* A mark is a symbolic link, since a BPF file system has no plain files. */
int mark_write(const char *bpf_dir, const char *name, const char *text)
{
    SCOPED_ARENA(scratch);
    const char *path = pin_path(&scratch, bpf_dir, name);

    unlink(path);
    return symlink(text, path);
}

const char *mark_read(struct arena *arena, const char *bpf_dir, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlink(pin_path(arena, bpf_dir, name), text, sizeof text);

    return length < 0 ? NULL : arena_strndup(arena, text, (size_t)length);
}

int pin_open(const char *bpf_dir, const char *name)
{
    SCOPED_ARENA(scratch);
    EMPTY_ATTR(attr);

    attr.pathname = (uintptr_t)pin_path(&scratch, bpf_dir, name);
    return bpf(BPF_OBJ_GET, &attr);
}

static bool on_element(enum bpf_cmd command, int map, const void *key, const void *value, uint64_t flags)
{
    EMPTY_ATTR(attr);

    attr.map_fd = (uint32_t)map;
    attr.key = (uintptr_t)key;
    attr.value = (uintptr_t)value;
    attr.flags = flags;
    return bpf(command, &attr) == 0;
}

bool map_lookup(int map, const void *key, void *value)
{
    return on_element(BPF_MAP_LOOKUP_ELEM, map, key, value, 0);
}

bool map_insert(int map, const void *key, const void *value)
{
    return on_element(BPF_MAP_UPDATE_ELEM, map, key, value, BPF_NOEXIST);
}

bool map_replace(int map, const void *key, const void *value)
{
    return on_element(BPF_MAP_UPDATE_ELEM, map, key, value, BPF_ANY);
}

bool map_delete(int map, const void *key)
{
    return on_element(BPF_MAP_DELETE_ELEM, map, key, NULL, 0);
}

struct map_keys map_list(struct arena *arena, int map, size_t key_size, size_t most)
{
    struct text keys = {.arena = arena};
    void *key = arena_alloc(arena, 1, key_size);
    size_t count = 0;

    for (; count < most && on_element(BPF_MAP_GET_NEXT_KEY, map, count ? key : NULL, key, 0); count++)
        text_append(&keys, key, key_size);
    return (struct map_keys){arena_copy(arena, keys.bytes, count, key_size), count};
}

struct map_entries map_dump(struct arena *arena, int map, size_t key_size, size_t value_size, size_t most)
{
    struct map_entries entries = {arena_alloc(arena, most, key_size), arena_alloc(arena, most, value_size), 0};
    uint64_t position;
    EMPTY_ATTR(attr);

    attr.batch.map_fd = (uint32_t)map;
    attr.batch.out_batch = (uintptr_t)&position;
    attr.batch.keys = (uintptr_t)entries.keys;
    attr.batch.values = (uintptr_t)entries.values;
    attr.batch.count = (uint32_t)most;
    /* ENOENT is the map's end. */
    if (bpf(BPF_MAP_LOOKUP_BATCH, &attr) == 0 || errno == ENOENT)
        entries.count = attr.batch.count;
    return entries;
}

uint32_t map_id(int map)
{
    struct bpf_map_info info = {0};
    EMPTY_ATTR(attr);

    attr.info.bpf_fd = (uint32_t)map;
    attr.info.info = (uintptr_t)&info;
    attr.info.info_len = offsetof(struct bpf_map_info, key_size);
    return bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0 ? 0 : info.id;
}

bool map_is_gone(uint32_t id)
{
    EMPTY_ATTR(attr);

    attr.map_id = id;
    SCOPED_FD map = bpf(BPF_MAP_GET_FD_BY_ID, &attr);
    return id && map < 0 && errno == ENOENT;
}

int run_on_cpu(int program, uint32_t cpu, uint64_t argument)
{
    EMPTY_ATTR(attr);

    attr.test.prog_fd = (uint32_t)program;
    attr.test.flags = BPF_F_TEST_RUN_ON_CPU;
    attr.test.cpu = cpu;
    attr.test.ctx_in = argument ? (uintptr_t)&argument : 0;
    attr.test.ctx_size_in = argument ? sizeof argument : 0;
    return bpf(BPF_PROG_TEST_RUN, &attr) < 0 ? -1 : (int)attr.test.retval;
}

bool run_if_online(int program, uint32_t cpu)
{
    enum { MOST_RUNS = 1000 };
    int result = RUN_AGAIN;

    for (int run = 0; result == RUN_AGAIN && run < MOST_RUNS; run++)
        result = run_on_cpu(program, cpu, 0);
    if (result == RUN_AGAIN)
        errno = EBUSY;
    return result == 0 || errno == ENXIO;
}

bool run_on_each_cpu(int program, uint32_t possible_cpus)
{
    for (uint32_t cpu = 0; cpu < possible_cpus; cpu++)
        if (!run_if_online(program, cpu))
            return false;
    return true;
}

int run_here(int program, const void *context, size_t size)
{
    EMPTY_ATTR(attr);

    attr.test.prog_fd = (uint32_t)program;
    attr.test.ctx_in = (uintptr_t)context;
    attr.test.ctx_size_in = (uint32_t)size;
    return bpf(BPF_PROG_TEST_RUN, &attr) < 0 ? -1 : (int)attr.test.retval;
}
