#include "run/abandoned.h"

#include "run/directory.h"
#include "source/registry.h"

/* The runs in the run_dir that was asked about last; nearly always there is only one. */
struct listing {
    struct arena arena;
    const char *run_dir;
    bool is_known;
    token_list tokens; /* sorted */
};

static void list_runs(struct listing *listing, const char *run_dir)
{
    struct error error;
    strings names;

    arena_free(&listing->arena);
    *listing = (struct listing){0};
    listing->run_dir = arena_strdup(&listing->arena, run_dir);
    listing->is_known = run_list(&listing->arena, run_dir, &names, &error) == 0;
    each (name, names)
        *PUSH(&listing->arena, &listing->tokens) = run_token(*name);
    SORT(listing->tokens, token_compare);
}

/* A run's directory is made before its sources attach. So a run is gone only if a listing from after that lacks it. */
static bool is_abandoned(void *context, const struct source_owner *owner)
{
    struct listing *listing = context;

    if (!same(listing->run_dir, owner->run_dir) || !tokens_contain(listing->tokens, owner->token))
        list_runs(listing, owner->run_dir);
    if (!listing->is_known || tokens_contain(listing->tokens, owner->token))
        return false;
    return directory_is_visible(owner->identity, owner->run_dir);
}

void abandoned_collect(const struct config *config)
{
    struct listing listing = {0};

    sources_collect(config, is_abandoned, &listing);
    arena_free(&listing.arena);
}
