#include "node/abilities.h"

#include "base/file.h"
#include "base/json_writer.h"
#include "bpf/shared_maps.h"
#include "counters/counters.h"
#include "engine/nri_state.h"
#include "plan/build.h"
#include "pmu/pmu.h"
#include "run/directory.h"

#include <ctype.h>

enum { LONGEST_PMU_ANNOTATION = 3072, LONGEST_LABEL = 63 };

static bool counts(const struct abilities *abilities, const struct event *event, struct open_result opening,
                   struct rings *rings)
{
    bool hardware_may_count = abilities->hardware.counts || !abilities->is_hardware_known;

    each (encoding, event->encodings)
        if (encoding->core && !hardware_may_count)
            return false;
    if (event->status != STATUS_COUNTED || opening.error)
        return false;
    return !abilities->is_tested || !probe_reads_too_little(event, rings);
}

/* AMD's CPUs lack these two metrics, but the built-in "cache" profile is still advertised as complete. */
static bool is_of_last_level(const struct plan_metric *metric)
{
    return !metric->from_table && (same(metric->name, "llc_mpki") || same(metric->name, "llc_miss_rate"));
}

static bool is_clock(const struct event *event)
{
    return event->is_duration || starts_with(event->name, "task-clock") || starts_with(event->name, "cpu-clock");
}

static void try_profile(struct machine *machine, const struct profile *profile, size_t max_events, struct rings *rings,
                        struct abilities *abilities)
{
    CLEANUP(counters_close) struct counters counters = {0};
    bool whole = true, counts_any = false, counts_more_than_time = false;
    struct error error;
    struct plan plan;

    if (plan_build(machine, profile, max_events, &plan, &error) < 0)
        return;
    each (event, plan.events)
        event->only_cpus = (ranges){0}; /* the test is on this thread, wherever that runs */
    if (abilities->is_tested &&
        counters_open(machine->arena, &plan, (struct target){.kind = TARGET_TASK}, &counters, &error) < 0)
        return;
    counters_close(&counters);
    each (event, plan.events) {
        struct open_result opening =
            counters.open_results ? counters.open_results[event - plan.events.items] : (struct open_result){0};
        bool is_counted = counts(abilities, event, opening, rings);

        whole &= is_counted;
        counts_any |= is_counted && !event->is_duration;
        counts_more_than_time |= is_counted && !is_clock(event);
    }
    each (metric, plan.metrics)
        whole &= metric->status == STATUS_COUNTED || (same(profile->name, "cache") && is_of_last_level(metric));
    if (whole && counts_any)
        *PUSH(machine->arena, &abilities->whole) = profile->name;
    else if (counts_more_than_time)
        *PUSH(machine->arena, &abilities->partial) = profile->name;
}

struct abilities abilities_probe(struct arena *arena, const struct config *config)
{
    SCOPED_MACHINE machine = {.arena = arena, .tables_dir = config->tables_dir};
    int refusal = target_refusal((struct target){.kind = TARGET_TASK}, -1);
    bool has_perf = sys_read(arena, NULL, "/proc/sys/kernel/perf_event_paranoid");
    struct abilities abilities = {machine_cpu_name(&machine), .is_tested = !refusal || !has_perf,
                                  .hardware = probe_hardware(&machine)};
    profile_list profiles = config_profiles(arena, config);
    CLEANUP(rings_free) struct rings rings = {0};

    abilities.is_hardware_known = abilities.is_tested || !pmu_cores(&machine).count;
    if (!abilities.is_hardware_known)
        abilities.hardware.reason = arena_printf(arena,
                                                 "the machine has a PMU, but the agent may not test it (%s). That "
                                                 "takes CAP_PERFMON, under Debian's perf_event_paranoid=3 "
                                                 "CAP_SYS_ADMIN, and no seccomp filter against perf_event_open",
                                                 strerror(refusal));
    each (profile, profiles)
        try_profile(&machine, profile, config->max_events, &rings, &abilities);
    return abilities;
}

/* A pod may not see the shared backend's pins, but it sees the runs that have no keeper and so use them. */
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

static void put_hardware(struct json_writer *writer, const struct abilities *abilities)
{
    put_bool(writer, "tested", abilities->is_tested);
    if (abilities->is_hardware_known) {
        put_bool(writer, "hardware_counts", abilities->hardware.counts);
        put_u64(writer, "counters", abilities->hardware.counters);
    } else {
        put_null(writer, "hardware_counts");
        put_null(writer, "counters");
    }
    put_string(writer, "reason", abilities->hardware.reason);
}

static void put_plugin(struct json_writer *writer, const struct plugin_state *plugin)
{
    put_object(writer, "nri");
    put_bool(writer, "connected", plugin->is_connected);
    put_string(writer, "runtime", *plugin->runtime ? plugin->runtime : NULL);
    put_string(writer, "reason", *plugin->problem ? plugin->problem : NULL);
    put_string(writer, "remedy", *plugin->problem ? NRI_REMEDY : NULL);
    end_object(writer);
}

const char *abilities_annotation(struct arena *arena, const struct abilities *abilities, const struct config *config,
                                 const struct plugin_state *plugin)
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
        put_hardware(&writer, abilities);
        put_string(&writer, "backend", backend_name(backend));
        put_strings(&writer, "profiles", whole);
        put_strings(&writer, "partial_profiles", partial);
        if (plugin)
            put_plugin(&writer, plugin);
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

    if (abilities->is_hardware_known)
        text_printf(&file, "%soci-perf.hardware=%s\n%soci-perf.counters=%u\n", prefix,
                    abilities->hardware.counts ? "true" : "false", prefix, abilities->hardware.counters);
    each (profile, abilities->whole) {
        const char *name = arena_printf(arena, "oci-perf.profile.%s", *profile);

        if (is_label_name(name))
            text_printf(&file, "%s%s=true\n", prefix, name);
    }
    return file;
}
