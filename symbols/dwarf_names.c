#include "symbols/dwarf_names.h"

#include <dwarf.h>

enum { DEEPEST_ENTRY = 256 };

struct walk {
    struct arena *arena;
    address_list addresses;
    const Dwarf_Die **functions; /* for each address: the entry that has named it last, while that is visited */
};

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* Not dwarf_decl_file, which in elfutils 0.188 takes file 0 for no file. In DWARF 5 that is the unit's main file. */
static const char *declared_path(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Files *files;
    Dwarf_Die unit;

    if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &index) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) || (!index && version < 5) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

static struct symbol symbol_of_entry(struct arena *arena, Dwarf_Die *entry)
{
    const char *name = string_attribute(entry, DW_AT_linkage_name) ?: string_attribute(entry, DW_AT_name);
    int line = 0;

    dwarf_decl_line(entry, &line);
    return name ? symbol_of_native(arena, name, declared_path(entry), (unsigned)MAX(line, 0)) : (struct symbol){0};
}

/* The addresses among `candidates` that lie in the entry's code. A linker moves code that it discards to address 0. */
static indexes addresses_in(struct arena *arena, Dwarf_Die *entry, address_list candidates)
{
    indexes found = {0};
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        each_address_in (item, candidates, start, start > 1 ? end : 0)
            *PUSH(arena, &found) = (size_t)(item - candidates.items);
    return found;
}

/* `outer` is the entry of the function that `entry` lies in, or NULL. */
static void visit(struct walk *walk, Dwarf_Die *entry, const Dwarf_Die *outer, unsigned depth)
{
    SCOPED_ARENA(scratch);
    int tag = dwarf_tag(entry);
    bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    const indexes inside = is_function ? addresses_in(&scratch, entry, walk->addresses) : (indexes){0};
    const struct symbol symbol = inside.count ? symbol_of_entry(walk->arena, entry) : (struct symbol){0};
    Dwarf_Die child;

    /* Where a linker has merged equal functions, the first function keeps the address. */
    each (index, inside) {
        struct named_address *item = &walk->addresses.items[*index];
        bool is_next = tag == DW_TAG_subprogram ? !item->symbols.count : outer && walk->functions[*index] == outer;

        if (!is_next || !symbol.name)
            continue;
        *PUSH(walk->arena, &item->symbols) = symbol;
        walk->functions[*index] = entry;
    }

    /* A function without such addresses may still define another function, such as a lambda of C++. */
    bool may_have_more = (tag != DW_TAG_inlined_subroutine || inside.count) && depth < DEEPEST_ENTRY;
    if (may_have_more && dwarf_child(entry, &child) == 0) {
        do
            visit(walk, &child, is_function ? entry : outer, depth + 1);
        while (dwarf_siblingof(&child, &child) == 0);
    }
    each (index, inside)
        if (walk->functions[*index] == entry)
            walk->functions[*index] = NULL;
}

void dwarf_name(struct arena *arena, Dwarf *dwarf, address_list addresses)
{
    struct walk walk = {arena, addresses, NEW(arena, const Dwarf_Die *, addresses.count)};
    Dwarf_Die entry;

    for (Dwarf_CU *unit = NULL; dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;) {
        SCOPED_ARENA(scratch);

        if (addresses_in(&scratch, &entry, addresses).count)
            visit(&walk, &entry, NULL, 0);
    }
}
