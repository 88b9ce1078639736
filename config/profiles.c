/* The built-in profiles, and the look-up of a profile by name. */
#include "base/text.h"
#include "config/config.h"

/*
 * None lists more than five hardware events, of which one is `instructions`: that is what fits beside the NMI watchdog
 * on AMD, and on Intel before Ice Lake.
 */
static const struct builtin {
    const char *name, *events, *metrics, *description;
} builtins[] = {
    {"default",
     "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses,cache-misses",
     "cpus_utilized,switch_rate,migration_rate,fault_rate,ghz,ipc,branch_miss_rate,branch_mpki,cache_mpki",
     "Time, switches, faults, IPC, branch and cache misses"},
    {"cache", "task-clock,instructions,cache-references,cache-misses,L1-dcache-loads,L1-dcache-load-misses",
     "cpus_utilized,cache_miss_rate,cache_mpki,l1d_miss_rate,l1d_mpki,llc_miss_rate,llc_mpki",
     "Misses in the first and last levels of cache"},
    {"branch", "task-clock,cycles,instructions,branches,branch-misses",
     "cpus_utilized,ipc,branch_miss_rate,branch_mpki", "Branches and their mispredictions"},
    {"memory", "task-clock,page-faults,minor-faults,major-faults,instructions,dTLB-load-misses,iTLB-load-misses",
     "cpus_utilized,fault_rate,major_fault_rate,dtlb_mpki,itlb_mpki", "Page faults and TLB misses"},
    {"software", "task-clock,context-switches,cpu-migrations,page-faults,major-faults",
     "cpus_utilized,switch_rate,migration_rate,fault_rate,major_fault_rate", "Only what needs no hardware counter"},
    {"topdown", "task-clock",
     "cpus_utilized,topdown_retiring,topdown_bad_speculation,topdown_frontend_bound,topdown_backend_bound",
     "Where the pipeline's slots go: Intel from Ice Lake, AMD from Zen 4, Arm Neoverse"},
};

void profile_add_metrics(struct arena *arena, struct profile *profile, const char *list)
{
    strings names = split(arena, list, ", \t\r\n");

    each (name, names)
        PUSH(arena, &profile->metrics)->name = *name;
}

const char *profile_filter(const struct profile *profile, size_t list)
{
    each (filter, profile->filters)
        if (filter->list == list)
            return filter->expression;
    return NULL;
}

/* The last definition in the file wins, then a built-in profile. */
static bool find(struct arena *arena, const struct config *config, const char *name, struct profile *profile)
{
    *profile = (struct profile){0};
    each (own, config->profiles)
        if (same(own->name, name))
            *profile = *own;
    for (const struct builtin *builtin = builtins; !profile->name && builtin < builtins + LENGTH(builtins); builtin++) {
        if (same(builtin->name, name)) {
            *profile = (struct profile){.name = builtin->name, .description = builtin->description};
            *PUSH(arena, &profile->events) = builtin->events;
            profile_add_metrics(arena, profile, builtin->metrics);
        }
    }
    return profile->name;
}

static strings profile_names(struct arena *arena, const struct config *config)
{
    strings names = {0};

    each (own, config->profiles)
        if (!strings_contain(names, own->name))
            *PUSH(arena, &names) = own->name;
    for (size_t i = 0; i < LENGTH(builtins); i++)
        if (!strings_contain(names, builtins[i].name))
            *PUSH(arena, &names) = builtins[i].name;
    return names;
}

profile_list config_profiles(struct arena *arena, const struct config *config)
{
    strings names = profile_names(arena, config);
    profile_list profiles = {0};

    each (name, names)
        find(arena, config, *name, PUSH(arena, &profiles));
    return profiles;
}

int config_profile(struct arena *arena, const struct config *config, const char *name, struct profile *profile,
                   struct error *error)
{
    if (find(arena, config, name, profile))
        return 0;

    strings names = profile_names(arena, config);
    const char *hint = did_you_mean(arena, name, names);
    return fail(error, "unknown profile \"%.100s\"%s", name,
                *hint ? hint : arena_printf(arena, "; the profiles are %s", join(arena, names, ", ")));
}
