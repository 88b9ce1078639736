#include "pmu/pmu.h"

#include "base/file.h"

#include <fnmatch.h>

#define DEVICES "/sys/bus/event_source/devices"

static bool is_file_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/');
}

const char *pmu_read(const struct pmu *pmu, const char *file)
{
    return sys_read(pmu->machine->arena, pmu->machine->root, DEVICES "/%s/%s", pmu->name, file);
}

bool pmu_name_is_core(const char *name)
{
    return same(name, "cpu") || starts_with(name, "cpu_") || starts_with(name, "armv") ||
           (starts_with(name, "apple_") && ends_with(name, "_pmu"));
}

struct pmu *pmu_find(struct machine *machine, const char *name)
{
    struct arena *arena = machine->arena;
    struct pmu pmu = {.machine = machine, .name = name, .core = pmu_name_is_core(name)};
    uint64_t type;
    ranges own;

    each (known, machine->known)
        if (same((*known)->name, name))
            return *known;
    if (!is_file_name(name) || !parse_u64(pmu_read(&pmu, "type"), &type))
        return NULL;
    pmu.name = arena_strdup(arena, name);
    pmu.type = (uint32_t)type;
    pmu.cpus = machine_online_cpus(machine);
    const char *cpumask = pmu.core ? NULL : pmu_read(&pmu, "cpumask");
    pmu.uncore = cpumask;
    if (ranges_parse(arena, cpumask ?: pmu_read(&pmu, "cpus"), LARGEST_CPU, &own))
        pmu.cpus = ranges_intersect(arena, own, pmu.cpus);
    return *PUSH(arena, &machine->known) = arena_copy(arena, &pmu, 1, sizeof pmu);
}

strings pmu_names(struct machine *machine)
{
    return sys_list(machine->arena, machine->root, DEVICES);
}

static int compare_types(const void *a, const void *b)
{
    return ORDER((*(struct pmu *const *)a)->type, (*(struct pmu *const *)b)->type);
}

pmu_list pmu_cores(struct machine *machine)
{
    if (!machine->cores_listed) {
        strings names = pmu_names(machine);

        each (name, names) {
            struct pmu *pmu = pmu_name_is_core(*name) ? pmu_find(machine, *name) : NULL;

            if (pmu && pmu->cpus.count)
                *PUSH(machine->arena, &machine->cores) = pmu;
        }
        SORT(machine->cores, compare_types);
        machine->cores_listed = true;
    }
    return machine->cores;
}

/* "uncore_" before a name, and a number after it, may be left out. */
static bool name_matches(struct arena *arena, const char *pattern, const char *name)
{
    size_t stem = strlen(name);

    while (stem && strchr("0123456789", name[stem - 1]))
        stem--;
    stem -= stem && name[stem - 1] == '_';
    return fnmatch(pattern, name, 0) == 0 || fnmatch(pattern, arena_strndup(arena, name, stem), 0) == 0 ||
           (starts_with(name, "uncore_") && name_matches(arena, pattern, name + strlen("uncore_")));
}

pmu_list pmu_match(struct machine *machine, const char *pattern)
{
    struct pmu *pmu = pmu_find(machine, pattern);
    pmu_list matches = {0};

    if (pmu) {
        *PUSH(machine->arena, &matches) = pmu;
        return matches;
    }

    strings names = pmu_names(machine);
    each (name, names)
        if (name_matches(machine->arena, pattern, *name) && (pmu = pmu_find(machine, *name)))
            *PUSH(machine->arena, &matches) = pmu;
    SORT(matches, compare_types);
    return matches;
}

static bool describes_alias(const char *name)
{
    return ends_with(name, ".scale") || ends_with(name, ".unit") || ends_with(name, ".per-pkg") ||
           ends_with(name, ".snapshot");
}

strings pmu_entries(const struct pmu *pmu, const char *directory)
{
    strings files = sys_list(pmu->machine->arena, pmu->machine->root, DEVICES "/%s/%s", pmu->name, directory);
    strings entries = {0};

    each (file, files)
        if (!describes_alias(*file))
            *PUSH(pmu->machine->arena, &entries) = *file;
    return entries;
}

bool pmu_is_entry_name(const char *name)
{
    return is_file_name(name) && !describes_alias(name);
}

int config_word(const char *name)
{
    static const char *const words[CONFIG_WORDS] = {"config", "config1", "config2", "config3"};

    for (int word = 0; word < CONFIG_WORDS; word++)
        if (same(name, words[word]))
            return word;
    return -1;
}

const struct pmu_field *pmu_field(struct pmu *pmu, const char *name)
{
    struct arena *arena = pmu->machine->arena;
    ranges bits;

    each (field, pmu->fields)
        if (same(field->name, name))
            return field->word < 0 ? NULL : field;

    const char *format = is_file_name(name) ? pmu_read(pmu, arena_printf(arena, "format/%s", name)) : NULL;
    strings sides = split(arena, format, ":");
    struct pmu_field *field = PUSH(arena, &pmu->fields);
    *field = (struct pmu_field){.name = arena_strdup(arena, name), .word = -1};
    if (sides.count == 2 && ranges_parse(arena, sides.items[1], 63, &bits)) {
        field->word = config_word(sides.items[0]);
        each (bit, bits)
            field->bits |= UINT64_C(1) << *bit;
    }
    return field->word < 0 ? NULL : field;
}

uint64_t pmu_field_largest(const struct pmu_field *field)
{
    return field->bits ? UINT64_MAX >> (64 - __builtin_popcountll(field->bits)) : 0;
}

bool pmu_field_set(const struct pmu_field *field, uint64_t value, uint64_t config[CONFIG_WORDS])
{
    if (value > pmu_field_largest(field))
        return false;
    config[field->word] &= ~field->bits;
    for (uint64_t bits = field->bits; bits; bits &= bits - 1, value >>= 1)
        if (value & 1)
            config[field->word] |= bits & -bits;
    return true;
}
