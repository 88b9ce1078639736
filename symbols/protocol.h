/*
 * The messages between the recorder of stacks and oci-perf-symbolizer, which is the only program that parses a tenant's
 * files. They pass over a stream socket. The recorder trusts no answer, and the symbolizer never sees stack memory.
 */
#pragma once

#include <stdint.h>

/* DWARF's numbers for the registers. */
#if defined(__x86_64__)
enum { REGISTER_FRAME_POINTER = 6, REGISTER_STACK_POINTER = 7, REGISTER_PC = 16, REGISTER_COUNT };
#elif defined(__aarch64__)
enum { REGISTER_FRAME_POINTER = 29, REGISTER_LINK, REGISTER_STACK_POINTER, REGISTER_PC, REGISTER_COUNT };
#else
#error "oci-perf runs on x86-64 and arm64"
#endif

/* As a base: the canonical frame address (CFA), which is the caller's stack pointer. */
enum { BASE_CFA = REGISTER_COUNT };

/*
 * A register's value in the caller: `base` + `offset`, or if `is_saved` the word at that
 * address; and then + `addend`.
 */
struct register_rule {
    int32_t offset, addend;
    uint8_t base, is_saved;
};

/* How to get from the frame of one instruction to its caller's frame. */
struct unwind_rule {
    enum { RULE_NONE, RULE_CALLED, RULE_SIGNAL_FRAME, RULE_OUTERMOST } kind;
    struct register_rule cfa, return_address, frame_pointer;
};

enum symbol_operation {
    /*
     * Comes with the fd of an ELF file, which the symbolizer keeps as number `file`. The answer
     * is its build id in hex.
     */
    SYMBOLS_OPEN,
    /* Comes with one offset in that file. The answer is a struct unwind_rule. */
    SYMBOLS_RULE,
    /*
     * These come with sorted offsets in that file, and the first also with the fd of a separate debug file if there is
     * one. The second does not read DWARF. The symbolizer then forgets the file. For each offset, the answer has its
     * functions from the outermost to the innermost inlined one, and then an empty string. A function is two strings:
     * MARK_LIBRARY or MARK_OTHER followed by its name, and then its source. Each string ends with a NUL.
     */
    SYMBOLS_NAME,
    SYMBOLS_NAME_WITHOUT_DWARF,
    /* Comes with the fd of a perf map, and with sorted addresses. The answer is as above. */
    SYMBOLS_NAME_JIT_CODE,
};

#define MARK_LIBRARY 'L'
#define MARK_OTHER '-'

enum { MOST_SYMBOL_FILES = 2048, MOST_OFFSETS = 1 << 20, LARGEST_ANSWER = 32 << 20 };

/* `count` uint64_t offsets follow. An answer is its length as a uint32_t, and then its bytes. */
struct symbol_request {
    uint32_t operation, file, count;
};
