/* Event lists, and the same as names of libpfm. Whatever is refused must have a reason. */
#include "plan/build.h"
#include "pmu/libpfm_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .root = root};
    struct profile profile = {.name = "fuzz"};
    struct error error;
    struct plan plan;

    *PUSH(&arena, &profile.events) = arena_strndup(&arena, bytes, MIN(size, 512));
    libpfm_name_translate(&machine, profile.events.items[0], &(struct perf_spelling){0}, &error);
    plan_build(&machine, &profile, 100, &plan, &error);
    each (event, plan.events)
        if (!*event->name || (event->status != STATUS_COUNTED) != (event->reason != NULL))
            abort();
    return 0;
}
