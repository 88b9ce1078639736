#include "run/abandoned.h"

#include "run/directory.h"
#include "source/backends.h"

/* The runs in the run_dir that was asked about last; nearly always there is only one. */
struct listing {
    struct arena arena;
    const char *run_dir;
    bool is_known;
    strings names;
};

/* A run's directory is made before its sources attach, and is listed here only after they have been. */
static bool is_abandoned(void *context, const struct source_owner *owner)
{
    struct listing *listing = context;
    struct error error;

    if (!same(listing->run_dir, owner->run_dir)) {
        listing->run_dir = arena_strdup(&listing->arena, owner->run_dir);
        listing->is_known = run_list(&listing->arena, owner->run_dir, &listing->names, &error) == 0;
    }
    if (!listing->is_known)
        return false;
    each (name, listing->names)
        if (run_token(*name) == owner->token)
            return false;
    return place_is_in_sight(owner->place, owner->run_dir);
}

void abandoned_collect(const struct config *config)
{
    struct listing listing = {0};

    backends_collect(config, is_abandoned, &listing);
    arena_free(&listing.arena);
}
