/* Formulas, and stored programs. */
#include "metrics/program.h"
#include "plan/build.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    SCOPED_MACHINE machine = {.arena = &arena, .root = root};
    struct json formula = {JSON_STRING, "MetricExpr", arena_strndup(&arena, bytes, MIN(size, 1024))};
    struct json name = {JSON_STRING, "MetricName", "m", .next = &formula}, object = {JSON_OBJECT, .first = &name};
    struct profile profile = {.name = "fuzz"};
    const double counts[] = {0, 1, 1e19};
    struct error error;
    struct plan plan;

    *PUSH(&arena, &profile.metrics) = (struct profile_metric){"m", &object};
    plan_build(&machine, &profile, 100, &plan, &error);
    each (metric, plan.metrics)
        program_run(metric->program ?: formula.text, &(struct program_values){counts, LENGTH(counts), .seconds = 1});
    return 0;
}
