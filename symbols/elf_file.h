/* A program or library: how to unwind through its code, and what its functions are called. */
#pragma once

#include "symbols/go_table.h"

struct elf_file;

/* Takes over `fd`. Returns NULL, and closes `fd`, unless that is an ELF file for this machine's CPU. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);
/* In hex; "" if the file has none. */
const char *elf_file_build_id(struct arena *arena, const struct elf_file *file);
/* The rule for the instruction at `offset` in the file. */
struct unwind_rule elf_file_rule(struct elf_file *file, uint64_t offset);
/*
 * Names the code at `offsets` in the file: from Go's table, else from DWARF if `reads_dwarf`, else from the symbol
 * tables. `debug` is the file's separate debug file, or NULL. The names are valid until either file is closed.
 */
void elf_file_name(struct arena *arena, struct elf_file *file, struct elf_file *debug, bool reads_dwarf,
                   address_list offsets);
