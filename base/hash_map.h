/* A hash map from byte strings to pointers, in an arena. Entries cannot be removed. */
#pragma once

#include "base/arena.h"

/* Start with HASH_MAP. */
struct hash_map {
    struct arena *arena;
    struct hash_entry *entries;
    size_t count, capacity;
};

#define HASH_MAP(in) ((struct hash_map){.arena = (in)})

/* The value of the key; NULL if the map lacks it. */
void *hash_map_get(const struct hash_map *map, const void *key, size_t size);
/* The place of the key's value, which is NULL for a new key. The key is copied. Valid until the next key is added. */
void **hash_map_slot(struct hash_map *map, const void *key, size_t size);
/* The map's own copy of the key of a slot. It lives as long as the arena. */
const void *hash_map_key(void **slot);
