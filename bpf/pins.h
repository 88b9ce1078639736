/* Thin wrappers of bpf(2), so that the hook needs no libbpf. Each function that returns -1 or false sets errno. */
#pragma once

#include "base/arena.h"

/* The path of the pin `name` in this version's layout; with "", the directory of the pins. */
const char *pin_path(struct arena *arena, const char *bpf_dir, const char *name);
/* Makes an unmounted BPF file system, and sets `bpf_dir`. Returns an fd; closing it frees all pins. */
int private_bpf_dir(struct arena *arena, const char **bpf_dir);
/* Unlike pin_open, this works without the right to call bpf(2). */
bool pin_exists(const char *bpf_dir, const char *name);
/* A mark holds a short text among the pins. Reading one that is missing gives NULL. */
int mark_write(const char *bpf_dir, const char *name, const char *text);
const char *mark_read(struct arena *arena, const char *bpf_dir, const char *name);
/* Opens a pinned map or program. The caller closes the fd. */
int pin_open(const char *bpf_dir, const char *name);

/* Copies the value of `key`; for a per-CPU map, the values of all possible CPUs. Fails with ENOENT if there is none. */
bool map_lookup(int map, const void *key, void *value);
/* Fails with EEXIST if the key is there, and with E2BIG if the map is full. */
bool map_insert(int map, const void *key, const void *value);
bool map_replace(int map, const void *key, const void *value);
bool map_delete(int map, const void *key);

struct map_keys {
    void *items;
    size_t count;
};

/* Lists up to `most` keys. A key may appear twice, since the kernel starts over when the current key is deleted. */
struct map_keys map_list(struct arena *arena, int map, size_t key_size, size_t most);

struct map_entries {
    void *keys, *values;
    size_t count;
};

/* Reads up to `most` entries of a hash map in one system call. Gives no entries if that fails. */
struct map_entries map_dump(struct arena *arena, int map, size_t key_size, size_t value_size, size_t most);

/* The kernel's id for the map; 0 on failure. */
uint32_t map_id(int map);
/* Whether the kernel confirms that no map has this id. Always false without CAP_SYS_ADMIN. */
bool map_is_gone(uint32_t id);

/* Runs a raw_tp program on `cpu`, by an interrupt, and returns its result. An `argument` of 0 passes none. */
int run_on_cpu(int program, uint32_t cpu, uint64_t argument);
/* Runs a flush program on `cpu`, until it does not ask to be run again. An offline CPU is skipped, and is no failure.
 */
bool run_if_online(int program, uint32_t cpu);
bool run_on_each_cpu(int program, uint32_t possible_cpus);
/* Runs a program on the caller's CPU, and returns its result. `context` may be NULL. */
int run_here(int program, const void *context, size_t size);

/* False if cgroup `id` cannot be `ancestor_id` or lie below it: the kernel numbers cgroups in order of creation. */
static inline bool cgroup_may_be_within(uint64_t id, uint64_t ancestor_id)
{
    return id >= ancestor_id;
}
