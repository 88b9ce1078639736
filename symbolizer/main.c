/*
 * oci-perf-symbolizer: reads a tenant's programs, debug data and perf maps for the recorder of stacks, which starts it
 * with a socket as its standard input. It gives up all privileges first. symbols/protocol.h has the messages.
 */
#include "base/file.h"
#include "base/unix_socket.h"
#include "symbolizer/sandbox.h"
#include "symbols/elf_file.h"
#include "symbols/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_STRING = 512 };

static struct elf_file *files[MOST_SYMBOL_FILES];

static void add_names(struct text *answer, address_list addresses)
{
    each (item, addresses) {
        /* The addresses that do not fit stay without a name. */
        for (size_t i = 0; i < item->symbols.count && answer->length < LARGEST_ANSWER / 2; i++) {
            const struct symbol *symbol = &item->symbols.items[i];
            const char *path = symbol->path ?: "", *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

            text_printf(answer, "%c%.*s%c%.*s", symbol->is_library ? MARK_LIBRARY : MARK_OTHER, LONGEST_STRING,
                        symbol->name, '\0', LONGEST_STRING, file);
            if (*file && symbol->line)
                text_printf(answer, ":%u", symbol->line);
            text_append(answer, "", 1);
        }
        text_append(answer, "", 1);
    }
}

static void name_elf_code(struct text *answer, const struct symbol_request *request, int debug_fd, address_list offsets)
{
    struct arena *arena = answer->arena;
    struct elf_file *file = files[request->file], *debug = debug_fd < 0 ? NULL : elf_file_open(debug_fd);
    bool matches = file && debug && same(elf_file_build_id(arena, file), elf_file_build_id(arena, debug));

    if (file)
        elf_file_name(arena, file, matches ? debug : NULL, request->operation == SYMBOLS_NAME, offsets);
    add_names(answer, offsets);
    elf_file_close(debug);
    elf_file_close(file);
    files[request->file] = NULL;
}

static void name_jit_code(struct text *answer, int fd, address_list addresses)
{
    FILE *map = fdopen(fd, "r");

    if (map) {
        rewind(map);
        perf_map_name(answer->arena, map, addresses);
        fclose(map);
    }
    add_names(answer, addresses);
}

/* Takes over `fd`. */
static void answer_request(struct text *answer, const struct symbol_request *request, int fd, address_list offsets)
{
    struct elf_file **file = &files[request->file];
    struct unwind_rule rule = {.kind = RULE_NONE};

    if (request->operation == SYMBOLS_OPEN) {
        *file = elf_file_open(fd);
        text_add(answer, *file ? elf_file_build_id(answer->arena, *file) : "");
    } else if (request->operation == SYMBOLS_RULE) {
        if (*file && offsets.count)
            rule = elf_file_rule(*file, offsets.items->address);
        text_append(answer, (const char *)&rule, sizeof rule);
    } else if (request->operation == SYMBOLS_NAME_JIT_CODE) {
        name_jit_code(answer, fd, offsets);
    } else {
        name_elf_code(answer, request, fd, offsets);
    }
}

/* False once the recorder has gone. */
static bool serve_one(void)
{
    SCOPED_ARENA(arena);
    struct symbol_request request;
    struct text answer = {.arena = &arena};
    int fd = -1;

    if (unix_receive(STDIN_FILENO, &request, sizeof request, &fd, UINT64_MAX) < 0 ||
        request.file >= MOST_SYMBOL_FILES || request.count > MOST_OFFSETS)
        return false;

    uint64_t *numbers = NEW(&arena, uint64_t, request.count);
    const address_list offsets = {NEW(&arena, struct named_address, request.count), request.count};
    if (unix_receive(STDIN_FILENO, numbers, request.count * sizeof *numbers, NULL, UINT64_MAX) < 0)
        return false;
    each (offset, offsets)
        offset->address = numbers[offset - offsets.items];

    uint32_t length = 0;
    text_append(&answer, (const char *)&length, sizeof length);
    answer_request(&answer, &request, fd, offsets);
    length = (uint32_t)(answer.length - sizeof length);
    memcpy(answer.bytes, &length, sizeof length);
    return unix_send(STDIN_FILENO, answer.bytes, answer.length, -1, UINT64_MAX) == 0;
}

int main(void)
{
    struct error error;
    struct stat input;

    if (fstat(STDIN_FILENO, &input) < 0 || !S_ISSOCK(input.st_mode)) {
        fputs("oci-perf starts this program to name the functions in stacks; see \"oci-perf help run\"\n", stderr);
        return 2;
    }
    if (sandbox_enter_symbolizer(&error) < 0) {
        fprintf(stderr, "oci-perf-symbolizer: %s\n", error.message);
        return 1;
    }
    /* This byte says that the symbolizer is ready. */
    if (unix_send(STDIN_FILENO, "", 1, -1, UINT64_MAX) == 0)
        while (serve_one())
            continue;
    _exit(0); /* a sanitizer's check for leaks could not run in the sandbox */
}
