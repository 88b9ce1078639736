#include "pmu/machine.h"

#include "base/file.h"

#include <inttypes.h>
#include <regex.h>
#include <sys/mman.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

void machine_close(struct machine *machine)
{
    if (machine->table.header)
        munmap(machine->table.header, machine->table.size);
    machine->table.header = NULL;
    if (machine->tracepoints)
        fd_close(machine->tracepoints);
    machine->tracepoints = NULL;
}

ranges machine_online_cpus(struct machine *machine)
{
    if (!machine->online.count)
        ranges_parse(machine->arena, sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/online"),
                     LARGEST_CPU, &machine->online);
    return machine->online;
}

bool machine_has_watchdog(struct machine *machine)
{
    return same(sys_read(machine->arena, machine->root, "/proc/sys/kernel/nmi_watchdog"), "1");
}

static const char *cpuinfo_field(struct arena *arena, const char *cpuinfo, const char *key)
{
    strings lines = split(arena, cpuinfo, "\n");

    each (line, lines) {
        strings sides = split(arena, *line, ":");

        if (sides.count >= 2 && same(sides.items[0], key))
            return sides.items[1];
    }
    return NULL;
}

uint64_t machine_midr(struct machine *machine, int cpu)
{
    uint64_t midr;
    const char *text =
        sys_read(machine->arena, machine->root, "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu);

    return parse_u64(text, &midr) ? midr : 0;
}

static const char *id_from_files(struct machine *machine)
{
    struct arena *arena = machine->arena;
    ranges online = machine_online_cpus(machine);
    uint64_t midr = machine_midr(machine, online.count ? online.items[0] : 0), family, model, stepping;

    if (midr)
        return arena_printf(arena, "0x%016" PRIx64, midr);

    const char *cpuinfo = sys_read(arena, machine->root, "/proc/cpuinfo");
    const char *vendor = cpuinfo_field(arena, cpuinfo, "vendor_id");
    if (!vendor || !parse_u64(cpuinfo_field(arena, cpuinfo, "cpu family"), &family) ||
        !parse_u64(cpuinfo_field(arena, cpuinfo, "model"), &model))
        return "";
    if (!parse_u64(cpuinfo_field(arena, cpuinfo, "stepping"), &stepping))
        stepping = 0;
    machine->is_x86_guest = strstr(cpuinfo_field(arena, cpuinfo, "flags") ?: "", "hypervisor");
    return arena_printf(arena, "%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, vendor, family, model, stepping);
}

/* Before Linux 5.18, opening /proc/cpuinfo on x86 interrupts every CPU and sleeps for 10 ms. So ask the CPU itself. */
#ifdef __x86_64__
static const char *id_from_cpu(struct machine *machine)
{
    enum { HYPERVISOR_BIT = 31 };
    unsigned vendor[4] = {0}, signature, features, unused;

    __cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
    __cpuid(1, signature, unused, features, unused);
    machine->is_x86_guest = features >> HYPERVISOR_BIT;
    unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
    if (family >= 6)
        model |= signature >> 12 & 0xf0;
    if (family == 0xf)
        family += signature >> 20 & 0xff;
    return arena_printf(machine->arena, "%s-%u-%X-%X", (const char *)vendor, family, model, signature & 0xf);
}

static const char *name_from_cpu(struct arena *arena)
{
    unsigned *words = NEW(arena, unsigned, 13);

    for (unsigned *word = words, leaf = 0x80000002; leaf <= 0x80000004; leaf++, word += 4)
        __cpuid(leaf, word[0], word[1], word[2], word[3]);
    return trim((char *)words);
}
#else
#define id_from_cpu(machine) NULL
#define name_from_cpu(arena) NULL
#endif

const char *machine_cpu_id(struct machine *machine)
{
    if (!machine->cpu_id && !machine->root)
        machine->cpu_id = id_from_cpu(machine);
    if (!machine->cpu_id)
        machine->cpu_id = id_from_files(machine);
    return machine->cpu_id;
}

bool machine_is_x86_guest(struct machine *machine)
{
    machine_cpu_id(machine);
    return machine->is_x86_guest;
}

const char *machine_cpu_name(struct machine *machine)
{
    struct arena *arena = machine->arena;
    const char *name = machine->root
                           ? cpuinfo_field(arena, sys_read(arena, machine->root, "/proc/cpuinfo"), "model name")
                           : name_from_cpu(arena);

    if (name && *name)
        return name;
    name = machine_cpu_id(machine);
    return starts_with(name, "0x") ? arena_printf(arena, "Arm MIDR %s", name) : name;
}

bool x86_id_matches(const char *pattern, const char *id, bool *needed_stepping)
{
    const char *stepping = strrchr(id, '-');
    regmatch_t match;
    regex_t regex;

    if (!stepping || regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;
    bool found = regexec(&regex, id, 1, &match, 0) == 0 && match.rm_so == 0;
    regfree(&regex);
    *needed_stepping = found && !id[match.rm_eo];
    return *needed_stepping || (found && id + match.rm_eo == stepping);
}

bool midr_matches(const char *pattern, uint64_t midr)
{
    uint64_t wanted;

    return parse_u64(pattern, &wanted) && !((midr ^ wanted) & ~MIDR_VERSION_BITS) && midr >= wanted;
}

bool machine_cpu_matches(struct machine *machine, const char *pattern)
{
    uint64_t midr;
    bool unused;

    if (!parse_u64(machine_cpu_id(machine), &midr))
        return x86_id_matches(pattern, machine_cpu_id(machine), &unused);
    return midr_matches(pattern, midr);
}
