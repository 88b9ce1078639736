/* Pinned BPF maps and programs, with plain bpf() calls. Each function that gives -1 or false sets errno. */
#pragma once

#include "base/arena.h"

/* A pin of this version's layout. */
const char *pin_path(struct arena *arena, const char *bpf_dir, const char *name);
/* Makes a BPF file system that is mounted nowhere. It goes, with all its pins, when the returned fd is closed. */
int private_bpf_dir(struct arena *arena, const char **bpf_dir);
/* Unlike opening, this also answers one who may not use bpf(). */
bool pin_exists(const char *bpf_dir, const char *name);
/* An fd that the caller owns. */
int pin_open(const char *bpf_dir, const char *name);

bool map_lookup(int map, const void *key, void *value);
/* Fails with EEXIST if the key is there, and with E2BIG if the map is full. */
bool map_insert(int map, const void *key, const void *value);
bool map_replace(int map, const void *key, const void *value);
bool map_delete(int map, const void *key);

struct map_keys {
    void *items;
    size_t count;
};

/* No more than `most`, since the walk starts over when the key in hand is removed. */
struct map_keys map_list(struct arena *arena, int map, size_t key_size, size_t most);

struct map_entries {
    void *keys, *values;
    size_t count;
};

/* All of a hash map in one call; none after a failure. */
struct map_entries map_dump(struct arena *arena, int map, size_t key_size, size_t value_size, size_t most);

/* The kernel's id for the map, or 0. */
uint32_t map_id(int map);
/* Whether the kernel says that there is no such map. It tells only those who have CAP_SYS_ADMIN. */
bool map_is_gone(uint32_t id);

/* Runs a raw_tp program there, and gives what it returns. An argument of 0 is none. */
int run_on_cpu(int program, uint32_t cpu, uint64_t argument);
/* The same, where an offline CPU is no failure. It takes an interrupt. */
bool run_if_online(int program, uint32_t cpu);
bool run_on_each_cpu(int program, uint32_t possible_cpus);
/* On the caller's CPU. `context` may be NULL. */
int run_here(int program, const void *context, size_t size);

/* Whether a cgroup may be that one, or lie below it: the kernel numbers them in the order in which they are made. */
static inline bool cgroup_may_be_within(uint64_t id, uint64_t ancestor_id)
{
    return id >= ancestor_id;
}
