/* The facts about a machine that formulas name with '#'. The static functions return -1 for an unknown value. */
#include "base/file.h"
#include "pmu/core.h"

#include <strings.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static double present_cpus(struct machine *machine)
{
    const char *list = sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/present");
    ranges present;

    return ranges_parse(machine->arena, list, LARGEST_CPU, &present) ? (double)present.count : -1;
}

static double distinct_sets(struct machine *machine, const char *topology_file)
{
    SCOPED_ARENA(scratch);
    ranges online = machine_online_cpus(machine);
    strings sets = {0};

    each (cpu, online) {
        const char *set =
            sys_read(&scratch, machine->root, "/sys/devices/system/cpu/cpu%d/topology/%s", *cpu, topology_file);

        if (!set)
            return -1;
        if (!strings_contain(sets, set))
            *PUSH(&scratch, &sets) = set;
    }
    return (double)sets.count;
}

static double tsc_frequency(struct machine *machine)
{
#ifdef __x86_64__
    unsigned denominator, numerator, crystal, unused;

    if (!machine->root && __get_cpuid(0x15, &denominator, &numerator, &crystal, &unused) && denominator && numerator &&
        crystal)
        return (double)crystal * numerator / denominator;
#endif
    const char *nominal = strstr(machine_cpu_name(machine), "@ ");
    return nominal && ends_with(nominal, "GHz") ? strtod(nominal + 2, NULL) * 1e9 : -1;
}

/* `core_pmu` may be NULL, for the first core PMU. */
static double pipeline_width(struct machine *machine, const char *core_pmu)
{
    pmu_list cores = pmu_cores(machine);
    struct pmu *core = core_pmu ? pmu_find(machine, core_pmu) : cores.count ? cores.items[0] : NULL;

    return core && core->core && core_width(core) ? (double)core_width(core) : -1;
}

enum literal { SMT_ON, CORE_WIDE, CPUS, ONLINE_CPUS, CORES, DIES, PACKAGES, HAS_PMEM, TSC_FREQUENCY, SLOTS, LITERALS };

static const char *names[LITERALS] = {"smt_on",   "core_wide",    "num_cpus", "num_cpus_online", "num_cores",
                                      "num_dies", "num_packages", "has_pmem", "system_tsc_freq", "slots"};

/* For the literals that a machine may fail to tell. */
static const char *const meanings[LITERALS] = {[CPUS] = "its number of CPUs",
                                               [CORES] = "its number of cores",
                                               [DIES] = "its number of dies",
                                               [PACKAGES] = "its number of packages",
                                               [TSC_FREQUENCY] = "the frequency of its TSC",
                                               [SLOTS] = "its pipeline's width"};

static double read_literal(struct machine *machine, const char *core_pmu, enum literal literal)
{
    double dies = literal == DIES ? distinct_sets(machine, "die_cpus_list") : -1;

    switch (literal) {
    case SMT_ON:
        return same(sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/smt/active"), "1");
    case CORE_WIDE: /* a container's counts never cover whole cores: a neighbour may run on the sibling thread */
        return 0;
    case CPUS:
        return present_cpus(machine);
    case ONLINE_CPUS:
        return (double)machine_online_cpus(machine).count;
    case CORES:
        return distinct_sets(machine, "thread_siblings_list");
    case DIES: /* a kernel that knows no dies has one for each package */
    case PACKAGES:
        return dies >= 0 ? dies : distinct_sets(machine, "core_siblings_list");
    case HAS_PMEM:
        return access(arena_printf(machine->arena, "%s/sys/firmware/acpi/tables/NFIT", machine->root ?: ""), F_OK) == 0;
    case TSC_FREQUENCY:
        return tsc_frequency(machine);
    default:
        return pipeline_width(machine, core_pmu);
    }
}

static enum literal find_literal(const char *name)
{
    enum literal literal = 0;

    while (literal < LITERALS && strcasecmp(name, names[literal]) != 0)
        literal++;
    return literal;
}

int machine_literal(struct machine *machine, const char *core_pmu, const char *name, double *value, struct error *error)
{
    enum literal literal = find_literal(name);

    if (literal == LITERALS)
        return fail(error, "there is no literal #%s%s", name,
                    did_you_mean(machine->arena, name, (strings){names, LITERALS}));
    *value = read_literal(machine, core_pmu, literal);
    return *value >= 0 ? 0 : fail(error, "#%s: this machine does not tell %s", name, meanings[literal]);
}

bool literal_exists(const char *name)
{
    return find_literal(name) < LITERALS;
}
