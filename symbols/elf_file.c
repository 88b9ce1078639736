#include "symbols/elf_file.h"

#include "symbols/cfi.h"
#include "symbols/dwarf_names.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <unistd.h>

#if defined(__x86_64__)
#define THIS_MACHINE EM_X86_64
#else
#define THIS_MACHINE EM_AARCH64
#endif

struct elf_file {
    struct arena arena;
    int fd;
    Elf *elf;
    struct bytes contents;
    LIST(GElf_Phdr) segments; /* those that are loaded */
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf;
    bool has_tried_dwarf, is_go;
    struct go_table go;
};

/* False if the file has no section of that name. */
static bool find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) < 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && same(elf_strptr(file->elf, names, header->sh_name), name))
            return true;
    return false;
}

/* What the file has from `address` to the end of that segment; empty if nothing is loaded there. */
static struct bytes bytes_at(const struct elf_file *file, uint64_t address)
{
    each (segment, file->segments) {
        uint64_t skipped = address - segment->p_vaddr;

        if (address >= segment->p_vaddr && skipped < segment->p_filesz)
            return (struct bytes){file->contents.start + segment->p_offset + skipped, segment->p_filesz - skipped};
    }
    return (struct bytes){0};
}

/* 0 if no code is loaded from `offset`. */
static uint64_t address_of(const struct elf_file *file, uint64_t offset)
{
    each (segment, file->segments)
        if (segment->p_flags & PF_X && offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz)
            return segment->p_vaddr + offset - segment->p_offset;
    return 0;
}

/*
 * Go's struct moduledata has the addresses of the code and of the inline trees. It has no symbol in a stripped program,
 * but begins with the table's address. The trees' address follows that of .rodata, at a place that differs by version.
 */
static void read_go_module(struct elf_file *file, uint64_t table_address)
{
    enum { TEXT = 22, FIRST_RODATA = 36, WORDS = 46 };
    GElf_Shdr data, rodata;
    uint64_t words[WORDS];

    if ((!find_section(file, ".go.module", &data) && !find_section(file, ".noptrdata", &data)) ||
        !find_section(file, ".rodata", &rodata))
        return;

    const struct bytes bytes = bytes_at(file, data.sh_addr);
    for (size_t at = 0; at < data.sh_size && at + sizeof words <= bytes.size; at += sizeof *words) {
        if (memcmp(bytes.start + at, &table_address, sizeof table_address) != 0)
            continue;
        memcpy(words, bytes.start + at, sizeof words);
        /* The second member points into the table. */
        if (words[1] - table_address >= file->go.all.size)
            continue;
        file->go.text = words[TEXT];
        for (size_t i = FIRST_RODATA; i + 1 < WORDS; i++)
            if (words[i] == rodata.sh_addr)
                file->go.inline_trees = bytes_at(file, words[i + 1]);
        return;
    }
}

static bool open_go_table(struct elf_file *file)
{
    GElf_Shdr table;

    if (!find_section(file, ".gopclntab", &table) && !find_section(file, ".data.rel.ro.gopclntab", &table))
        return false;
    file->go.all = bytes_at(file, table.sh_addr);
    read_go_module(file, table.sh_addr);
    return go_table_open(&file->go);
}

struct elf_file *elf_file_open(int fd)
{
    struct arena arena = {0};
    struct elf_file *file = NEW(&arena, struct elf_file, 1);
    GElf_Ehdr header;
    GElf_Phdr segment;

    elf_version(EV_CURRENT);
    *file = (struct elf_file){arena, fd, .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL)};
    if (!gelf_getehdr(file->elf, &header) || header.e_machine != THIS_MACHINE ||
        header.e_ident[EI_CLASS] != ELFCLASS64) {
        elf_file_close(file);
        return NULL;
    }
    file->contents.start = (const uint8_t *)elf_rawfile(file->elf, &file->contents.size);
    for (int i = 0; i < header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_filesz <= excess(file->contents.size, segment.p_offset))
            *PUSH(&file->arena, &file->segments) = segment;
    file->eh_frame = dwarf_getcfi_elf(file->elf);
    file->is_go = open_go_table(file);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;

    struct arena arena = file->arena;
    dwarf_cfi_end(file->eh_frame);
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    close(file->fd);
    arena_free(&arena);
}

const char *elf_file_build_id(struct arena *arena, const struct elf_file *file)
{
    enum { LONGEST_ID = 64 };
    struct text hex = {.arena = arena};
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);

    for (ssize_t i = 0; i < length && length <= LONGEST_ID; i++)
        text_printf(&hex, "%02x", ((const uint8_t *)id)[i]);
    return text_string(&hex);
}

/* Opened late, because libdw decompresses all the debug data at once. */
static Dwarf *dwarf_of(struct elf_file *file)
{
    if (!file->has_tried_dwarf)
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    file->has_tried_dwarf = true;
    return file->dwarf;
}

struct unwind_rule elf_file_rule(struct elf_file *file, uint64_t offset)
{
    uint64_t address = address_of(file, offset);
    struct unwind_rule rule = {.kind = RULE_NONE};
    GElf_Shdr header;

    if (file->is_go)
        rule = go_table_rule(&file->go, address);
    if (rule.kind == RULE_NONE)
        rule = cfi_rule(file->eh_frame, address);
    if (rule.kind == RULE_NONE && find_section(file, ".debug_frame", &header))
        rule = cfi_rule(dwarf_getcfi(dwarf_of(file)), address);
    return rule;
}

/* Of a function's several names, the public one has the fewest leading underscores. */
static bool is_better_name(const char *name, const char *other)
{
    return !other || (ORDER(strspn(name, "_"), strspn(other, "_")) ?: ORDER(strlen(name), strlen(other)) ?: strcmp(name, other)) < 0;
}

/* Only a symbol's own size counts. In a stripped file, the nearest symbol is usually another function. */
static void read_symbol_tables(const struct elf_file *file, address_list addresses, const char **names)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *symbols = elf_getdata(section, NULL);
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
            if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            each_address_in (item, addresses, symbol.st_value, symbol.st_value + symbol.st_size) {
                const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

                if (name && *name && is_better_name(name, names[item - addresses.items]))
                    names[item - addresses.items] = name;
            }
        }
    }
}

static void name_from_symbol_tables(struct arena *arena, const struct elf_file *file, const struct elf_file *debug,
                                    address_list addresses)
{
    const char **names = NEW(arena, const char *, addresses.count), *previous = NULL;
    struct symbol symbol = {0};

    read_symbol_tables(file, addresses, names);
    read_symbol_tables(debug, addresses, names);
    each (item, addresses) {
        const char *name = names[item - addresses.items];

        if (!name || (item->symbols.count && file->is_go))
            continue;
        if (name != previous)
            symbol = symbol_of_native(arena, previous = name, NULL, 0);
        /*
         * A name must not depend on -g. DWARF has a library's internal alias, and C++'s static
         * functions unqualified.
         */
        if (item->symbols.count)
            item->symbols.items->name = symbol.name;
        else
            *PUSH(arena, &item->symbols) = symbol;
    }
}

/* The stubs through which a program calls its libraries have no symbols, and are not the program's own work. */
static void name_linkage_tables(struct arena *arena, const struct elf_file *file, address_list addresses)
{
    const strings sections = STRINGS(".plt", ".plt.sec", ".plt.got");
    GElf_Shdr header;

    each (section, sections)
        if (find_section(file, *section, &header))
            each_address_in (item, addresses, header.sh_addr, header.sh_addr + header.sh_size)
                if (!item->symbols.count)
                    *PUSH(arena, &item->symbols) = (struct symbol){"PLT stubs", .is_library = true};
}

static int compare_addresses(const void *a, const void *b)
{
    return ORDER(((const struct named_address *)a)->address, ((const struct named_address *)b)->address);
}

void elf_file_name(struct arena *arena, struct elf_file *file, struct elf_file *debug, bool reads_dwarf,
                   address_list offsets)
{
    address_list addresses = {0};

    each (offset, offsets)
        if (address_of(file, offset->address))
            PUSH(arena, &addresses)->address = address_of(file, offset->address);
    if (!addresses.count)
        return;
    SORT(addresses, compare_addresses);
    each (item, addresses)
        if (file->is_go)
            go_table_name(arena, &file->go, item);

    bool lacks_any = false;
    each (item, addresses)
        lacks_any |= !item->symbols.count;
    if (lacks_any && reads_dwarf)
        dwarf_name(arena, dwarf_of(debug ?: file), addresses);
    if (lacks_any)
        name_from_symbol_tables(arena, file, debug, addresses);
    name_linkage_tables(arena, file, addresses);
    each (offset, offsets)
        if (address_of(file, offset->address))
            offset->symbols = addresses_from(addresses, address_of(file, offset->address))->symbols;
}
