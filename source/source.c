#include "source/source.h"

#include "base/file.h"
#include "counters/counters.h"

#include <stdio.h>

void source_add_waker(struct source *source, int fd)
{
    if (fd >= 0)
        *PUSH(source->arena, &source->wakers) = fd;
}

void source_add_directory(struct source *source, int *fd)
{
    if (*fd >= 0)
        *PUSH(source->arena, &source->directories) = fd;
}

const struct shared *source_shared_maps(const struct source *source)
{
    return source->cache->instance ? &source->cache->instance->shared : NULL;
}

void source_cache_close_instances(struct source_cache *cache)
{
    each (instance, cache->instances)
        shared_close(&(*instance)->shared);
    cache->instances.count = 0;
    cache->instance = NULL;
}

void source_cache_close(struct source_cache *cache)
{
    fd_close(&cache->hotplug.fd);
    source_cache_close_instances(cache);
    attribution_close(&cache->attribution);
    arena_free(&cache->arena);
}

struct shared_run source_owner_describe(const struct source_target *target)
{
    const char *run_dir = target->config->run_dir;
    struct directory_identity identity = directory_identity_of(run_dir);
    struct shared_run run = {target->token, .device = identity.device, .inode = identity.inode,
                             .parent_inode = identity.parent_inode};

    if (strlen(run_dir) < sizeof run.run_dir)
        snprintf(run.run_dir, sizeof run.run_dir, "%s", run_dir);
    return run;
}

bool source_owner_is_gone(const struct shared_run *run, abandoned_test *is_abandoned, void *context)
{
    SCOPED_ARENA(scratch);
    const struct source_owner owner = {arena_strndup(&scratch, run->run_dir, sizeof run->run_dir),
                                       {run->device, run->inode, run->parent_inode},
                                       run->token};

    return *owner.run_dir && is_abandoned(context, &owner);
}

void source_take_counters(struct source *source, const struct source_target *target, const struct counters *counters)
{
    source->counts->open_results = counters->open_results;
    source->counts->tallies = counters->tallies;
    source->counts->competes_with_shared =
        counters_use_hardware(counters) && shared_holds_hardware(target->config->bpf_dir);
}

void source_emit_events(struct source *source, struct emitter *out)
{
    event_counts_emit(source->counts, out);
}

void source_cache_expire(struct source_cache *cache)
{
    each (instance, cache->instances)
        (*instance)->is_flushed = false;
    cache->is_attribution_flushed = false;
}

int token_compare(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

bool tokens_contain(token_list tokens, uint64_t token)
{
    return tokens.count && bsearch(&token, tokens.items, tokens.count, sizeof token, token_compare);
}
