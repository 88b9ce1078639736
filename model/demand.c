#include "model/demand.h"

enum { DIGITS = 4 };

static const char *const runtime_names[HEAP_RUNTIMES] = {
    [RUNTIME_JVM] = "jvm", [RUNTIME_NODE] = "node", [RUNTIME_DOTNET] = "dotnet"};

void demand_put(struct json_writer *writer, const struct demand *demand)
{
    if (!demand->histogram.count && !(demand->throttled_cpus > 0) && !demand->knows_cache)
        return;
    put_object(writer, "demand");
    put_array(writer, "cpus");
    each (bucket, demand->histogram)
        put_double(writer, NULL, bucket->cpus, DIGITS);
    end_array(writer);
    put_array(writer, "cpu_ns");
    each (bucket, demand->histogram)
        put_u64(writer, NULL, bucket->cpu_ns);
    end_array(writer);
    if (demand->throttled_cpus > 0)
        put_double(writer, "throttled_cpus", demand->throttled_cpus, DIGITS);
    if (demand->knows_cache)
        put_u64(writer, "cache_bytes", demand->cache_bytes);
    if (demand->hides_reuse)
        put_bool(writer, "hides_reuse", true);
    if (demand->knows_runtimes || demand->heap_runtimes) {
        put_array(writer, "heap_runtimes");
        for (enum heap_runtime runtime = 0; runtime < HEAP_RUNTIMES; runtime++)
            if (demand->heap_runtimes >> runtime & 1)
                put_string(writer, NULL, runtime_names[runtime]);
        end_array(writer);
    }
    end_object(writer);
}

struct demand demand_get(struct arena *arena, const struct json *report)
{
    const double most_cpus = 1e6;
    const struct json *object = json_get(report, "demand"), *time = json_first(json_get(object, "cpu_ns"));
    struct demand demand = {.hides_reuse = json_get_bool(object, "hides_reuse")};

    for (const struct json *cpus = json_first(json_get(object, "cpus")); cpus && time;
         cpus = cpus->next, time = time->next) {
        struct demand_bucket bucket;

        if (json_double(cpus, &bucket.cpus) && json_u64(time, &bucket.cpu_ns) && bucket.cpus > 0 &&
            bucket.cpus < most_cpus)
            *PUSH(arena, &demand.histogram) = bucket;
    }
    if (!json_double(json_get(object, "throttled_cpus"), &demand.throttled_cpus) || demand.throttled_cpus > most_cpus)
        demand.throttled_cpus = 0;
    demand.knows_cache = json_u64(json_get(object, "cache_bytes"), &demand.cache_bytes);
    demand.knows_runtimes = json_get(object, "heap_runtimes");

    const strings runtimes = json_strings(arena, json_get(object, "heap_runtimes"));
    for (enum heap_runtime runtime = 0; runtime < HEAP_RUNTIMES; runtime++)
        demand.heap_runtimes |= (unsigned)strings_contain(runtimes, runtime_names[runtime]) << runtime;
    return demand;
}
