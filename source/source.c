#include "source/source.h"

#include "base/file.h"

struct source source_new(const struct source_type *type, struct arena *arena, struct source_cache *cache)
{
    return (struct source){.type = type, .arena = arena, .cache = cache, .directory = -1};
}

void source_cache_close(struct source_cache *cache)
{
    fd_close(&cache->hotplug.fd);
    shared_close(&cache->shared);
    arena_free(&cache->arena);
}
