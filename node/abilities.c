#include "node/abilities.h"

#include "base/json_writer.h"
#include "plan/build.h"
#include "run/directory.h"
#include "source/counters.h"
#include "source/shared_maps.h"

#include <ctype.h>

enum { LONGEST_PMU_ANNOTATION = 3072, LONGEST_LABEL = 63 };

static void try_profile(struct machine *machine, const struct profile *profile, size_t max_events,
                        struct abilities *abilities)
{
    CLEANUP(counters_close) struct counters counters = {0};
    struct error error;
    struct plan plan;
    bool whole = true;

    if (plan_build(machine, profile, max_events, &plan, &error) < 0 ||
        counters_open(machine->arena, &plan, (struct target){.kind = TARGET_TASK}, &counters, &error) < 0 ||
        !counters.all.count)
        return;
    for (size_t i = 0; i < plan.events.count; i++) {
        const struct event *event = &plan.events.items[i];

        whole &= event->status == STATUS_COUNTED && !counters.openings[i].error;
        each (encoding, event->encodings)
            whole &= !encoding->core || abilities->hardware.counts;
    }
    each (metric, plan.metrics)
        whole &= metric->status == STATUS_COUNTED;
    *PUSH(machine->arena, whole ? &abilities->whole : &abilities->partial) = profile->name;
}

struct abilities abilities_probe(struct arena *arena, const struct config *config)
{
    SCOPED_MACHINE machine = {.arena = arena, .tables_dir = config->tables_dir};
    struct abilities abilities = {machine_cpu_name(&machine), .hardware = probe_hardware(&machine)};
    profile_list profiles = config_profiles(arena, config);

    each (profile, profiles)
        try_profile(&machine, profile, config->max_events, &abilities);
    return abilities;
}

/* From a pod the pins may be out of sight, but not the runs that use them. */
static bool shared_is_in_use(struct arena *arena, const struct config *config)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct error error;
    strings runs;

    run_list(arena, config->run_dir, &runs, &error);
    each (name, runs)
        if (!run_has_keeper(*name))
            return true;
    return shared_open(&shared, config->bpf_dir, &error) == SHARED_OK;
}

const char *abilities_annotation(struct arena *arena, const struct abilities *abilities, const struct config *config)
{
    enum backend backend = config->backend;
    strings whole = abilities->whole, partial = abilities->partial;

    if (backend == BACKEND_AUTO)
        backend = shared_is_in_use(arena, config) ? BACKEND_SHARED : BACKEND_CGROUP;
    for (;; partial.count ? partial.count-- : whole.count--) {
        struct text json = {.arena = arena};
        struct json_writer writer = {.out = &json};

        put_object(&writer, NULL);
        put_string(&writer, "cpu", abilities->cpu);
        put_bool(&writer, "hardware_counts", abilities->hardware.counts);
        put_u64(&writer, "counters", abilities->hardware.counters);
        put_string(&writer, "reason", abilities->hardware.reason);
        put_string(&writer, "backend", backend_name(backend));
        put_strings(&writer, "profiles", whole);
        put_strings(&writer, "partial_profiles", partial);
        end_object(&writer);
        if (json.length <= LONGEST_PMU_ANNOTATION || !whole.count)
            return json.bytes;
    }
}

static bool is_label_name(const char *name)
{
    size_t length = 0;

    while (isalnum((unsigned char)name[length]) || (name[length] && strchr("-_.", name[length])))
        length++;
    return !name[length] && length <= LONGEST_LABEL && isalnum((unsigned char)name[length - 1]);
}

struct text abilities_features(struct arena *arena, const struct abilities *abilities)
{
    const char *prefix = "feature.node.kubernetes.io/";
    struct text file = {.arena = arena};

    text_printf(&file, "%soci-perf.hardware=%s\n%soci-perf.counters=%u\n", prefix,
                abilities->hardware.counts ? "true" : "false", prefix, abilities->hardware.counters);
    each (profile, abilities->whole) {
        const char *name = arena_printf(arena, "oci-perf.profile.%s", *profile);

        if (is_label_name(name))
            text_printf(&file, "%s%s=true\n", prefix, name);
    }
    return file;
}
