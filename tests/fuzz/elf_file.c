/*
 * A tenant's program, through the code around libelf and libdw. Those two are not instrumented, and the symbolizer's
 * sandbox is there for their faults.
 */
#include "symbols/elf_file.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    int fd = memfd_create("program", 0);
    struct elf_file *file = write_all(fd, bytes, size) < 0 ? NULL : elf_file_open(fd);
    address_list offsets = {0};

    for (uint64_t offset = 0; file && offset < size; offset += 61) {
        elf_file_rule(file, offset);
        PUSH(&arena, &offsets)->address = offset;
    }
    if (file)
        elf_file_name(&arena, file, NULL, true, offsets);
    elf_file_close(file);
    return 0;
}
