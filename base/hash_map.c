#include "base/hash_map.h"

#include "base/text.h"

struct hash_entry {
    const void *key; /* NULL in a free entry */
    uint32_t size, hash;
    void *value;
};

static uint32_t hash_of(const void *key, size_t size)
{
    uint64_t hash = hash_bytes(HASH_SEED, key, size);

    return (uint32_t)(hash ^ hash >> 32);
}

/* The key's entry, or the free entry where it belongs. The capacity is a power of two. */
static struct hash_entry *find(const struct hash_map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct hash_entry *entry = &map->entries[at & (map->capacity - 1)];

        if (!entry->key || (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return entry;
    }
}

void *hash_map_get(const struct hash_map *map, const void *key, size_t size)
{
    return map->count ? find(map, key, size, hash_of(key, size))->value : NULL;
}

static void grow(struct hash_map *map)
{
    const struct hash_map old = *map;

    map->capacity = MAX(2 * old.capacity, 16);
    map->entries = NEW(map->arena, struct hash_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *find(map, old.entries[i].key, old.entries[i].size, old.entries[i].hash) = old.entries[i];
}

void **hash_map_slot(struct hash_map *map, const void *key, size_t size)
{
    uint32_t hash = hash_of(key, size);

    if (4 * map->count >= 3 * map->capacity)
        grow(map);

    struct hash_entry *entry = find(map, key, size, hash);
    if (!entry->key) {
        *entry = (struct hash_entry){size ? arena_copy(map->arena, key, size, 1) : "", (uint32_t)size, hash, NULL};
        map->count++;
    }
    return &entry->value;
}

const void *hash_map_key(void **slot)
{
    return ((const struct hash_entry *)(const void *)((const char *)slot - offsetof(struct hash_entry, value)))->key;
}
