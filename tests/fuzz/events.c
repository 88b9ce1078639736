/* Event lists. Whatever is refused must have a reason. */
#include "plan/build.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .root = root};
    struct profile profile = {.name = "fuzz"};
    struct error error;
    struct plan plan;

    *PUSH(&arena, &profile.events) = arena_strndup(&arena, bytes, MIN(size, 512));
    plan_build(&machine, &profile, 100, &plan, &error);
    each (event, plan.events)
        if (!*event->name || (event->status != STATUS_COUNTED) != (event->reason != NULL))
            abort();
    return 0;
}
