#include "engine/trial.h"

#include "engine/daemon.h"

/* Uses "create" and "start", because "run --rm" would not print the id. */
int trial_run(struct trial *trial, strings client, strings arguments, struct error *error)
{
    struct arena *arena = trial->arena;
    strings create =
        command_with(arena, client, "create", "--pull=never", "--network=none", "--name", trial->name, NULL);
    const char *output = NULL;

    each (argument, arguments)
        *PUSH(arena, &create) = *argument;
    *PUSH(arena, &create) = TRIAL_PROGRAM;
    trial->id = engine_ask(arena, create, error);
    if (trial->id)
        output = engine_ask(arena, command_with(arena, client, "start", "--attach", trial->name, NULL), error);
    engine_ask(arena, command_with(arena, client, "rm", "--force", trial->name, NULL), &(struct error){0});
    return output ? 0 : -1;
}
