#include "run/guests.h"

#include "run/directory.h"
#include "run/reader.h"
#include "run/record.h"
#include "source/registry.h"

struct guests {
    struct arena *arena;
    const char *own_run_dir;
    strings run_dirs;
    token_list tokens;
};

/* An abandoned_test that spares every account. */
static bool note_guest(void *context, const struct source_owner *owner)
{
    struct guests *guests = context;

    if (same(owner->run_dir, guests->own_run_dir))
        return false;
    *PUSH(guests->arena, &guests->tokens) = owner->token;
    if (!strings_contain(guests->run_dirs, owner->run_dir))
        *PUSH(guests->arena, &guests->run_dirs) = arena_strdup(guests->arena, owner->run_dir);
    return false;
}

static bool end_guest(struct reader *reader, const char *run_dir, const char *name, const char *reason)
{
    SCOPED_ARENA(scratch);
    CLEANUP(run_close) struct run run = RUN_CLOSED;
    struct error error;

    if (run_open(&scratch, run_dir, name, &run, &error) < 0 || !run_lock_to_finish(&run))
        return false;
    if (run_load(&run, &reader->cache, &error) != LOAD_OK || run.report.outcome != OUTCOME_RUNNING)
        return false;
    reader_refresh(reader, &run, (struct cut){.reason = reason});
    return run.report.outcome != OUTCOME_RUNNING && run_save_checkpoint(&run, &error) == 0;
}

size_t guests_end(const struct config *config, const char *reason)
{
    SCOPED_ARENA(arena);
    CLEANUP(reader_close) struct reader reader = reader_open();
    struct guests guests = {&arena, .own_run_dir = config->run_dir};
    size_t ended = 0;

    sources_collect(config, note_guest, &guests);
    SORT(guests.tokens, token_compare);
    each (run_dir, guests.run_dirs) {
        strings names = {0};

        run_list(&arena, *run_dir, &names, &(struct error){0});
        each (name, names)
            if (!run_has_keeper(*name) && tokens_contain(guests.tokens, run_token(*name)))
                ended += end_guest(&reader, *run_dir, *name, reason);
    }
    return ended;
}
