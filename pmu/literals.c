/* The facts about a machine that formulas name with '#'. Each reader gives a negative number for "not known". */
#include "base/file.h"
#include "pmu/core.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static double smt_on(struct machine *machine)
{
    return same(sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/smt/active"), "1");
}

/* A container's counts never cover whole cores: a neighbour may run on the sibling thread. */
static double core_wide(struct machine *machine)
{
    (void)machine;
    return 0;
}

static double present_cpus(struct machine *machine)
{
    const char *list = sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/present");
    ranges present;

    return ranges_parse(machine->arena, list, LARGEST_CPU, &present) ? (double)present.count : -1;
}

static double online_cpus(struct machine *machine)
{
    return (double)machine_online_cpus(machine).count;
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

static double cores(struct machine *machine)
{
    return distinct_sets(machine, "thread_siblings_list");
}

static double packages(struct machine *machine)
{
    return distinct_sets(machine, "core_siblings_list");
}

static double dies(struct machine *machine)
{
    double count = distinct_sets(machine, "die_cpus_list");

    return count < 0 ? packages(machine) : count;
}

static double has_pmem(struct machine *machine)
{
    return access(arena_printf(machine->arena, "%s/sys/firmware/acpi/tables/NFIT", machine->root ?: ""), F_OK) == 0;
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

static double width_of(struct pmu *core)
{
    return core && core->core && core_width(core) ? (double)core_width(core) : -1;
}

static double slots(struct machine *machine)
{
    pmu_list core_pmus = pmu_cores(machine);

    return width_of(core_pmus.count ? core_pmus.items[0] : NULL);
}

static const struct {
    const char *name;
    double (*read)(struct machine *machine);
    const char *meaning;
} literals[] = {
    {"smt_on", smt_on, "whether SMT is on"},
    {"core_wide", core_wide, "whether whole cores are counted"},
    {"num_cpus", present_cpus, "its number of CPUs"},
    {"num_cpus_online", online_cpus, "its number of online CPUs"},
    {"num_cores", cores, "its number of cores"},
    {"num_dies", dies, "its number of dies"},
    {"num_packages", packages, "its number of packages"},
    {"has_pmem", has_pmem, "whether it has persistent memory"},
    {"system_tsc_freq", tsc_frequency, "the frequency of its TSC"},
    {"slots", slots, "its pipeline's width"},
};

int machine_literal(struct machine *machine, const char *core_pmu, const char *name, double *value, struct error *error)
{
    strings names = {0};

    for (size_t i = 0; i < LENGTH(literals); i++) {
        if (strcasecmp(name, literals[i].name) == 0) {
            bool is_of_core = core_pmu && literals[i].read == slots;

            *value = is_of_core ? width_of(pmu_find(machine, core_pmu)) : literals[i].read(machine);
            return *value >= 0 ? 0 : fail(error, "#%s: this machine does not tell %s", name, literals[i].meaning);
        }
        *PUSH(machine->arena, &names) = literals[i].name;
    }
    return fail(error, "there is no literal #%s%s", name, did_you_mean(machine->arena, name, names));
}

bool literal_exists(const char *name)
{
    for (size_t i = 0; i < LENGTH(literals); i++)
        if (strcasecmp(name, literals[i].name) == 0)
            return true;
    return false;
}
