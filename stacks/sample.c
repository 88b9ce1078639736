#include "stacks/sample.h"

/* With 16 KiB, a quarter of SQLite's stacks are cut short. */
enum { STACK_BYTES = 32 << 10 };

/* perf's registers that a sample has, and in the same order their numbers in DWARF. */
#if defined(__x86_64__)
#define PERF_REGISTERS UINT64_C(0xff01ff)
#define DWARF_NUMBER(index) ((const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15}[index])
#else
#define PERF_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define DWARF_NUMBER(index) (index)
#endif

void sample_ask_for_stack(union attr *attr)
{
    attr->known.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->known.exclude_callchain_user = 1;
    attr->known.sample_regs_user = PERF_REGISTERS;
    attr->known.sample_stack_user = STACK_BYTES;
}

/* The order of the parts is that of perf_event_open(2). */
struct stack_sample sample_read(const struct perf_event_header *record, enum sample_extra extra, bool has_stack)
{
    const uint64_t *word = (const uint64_t *)(const void *)(record + 1);
    struct stack_sample sample = {(pid_t)word[0], .tid = (pid_t)(word[0] >> 32)};

    word += 2;
    if (extra == SAMPLE_WITH_PERIOD)
        sample.period = *word++;
    if (has_stack) {
        sample.kernel_chain.count = *word++;
        sample.kernel_chain.items = word;
        word += sample.kernel_chain.count;
    }
    if (extra == SAMPLE_WITH_RAW_DATA) {
        sample.raw_data = (const char *)word + sizeof(uint32_t);
        word += (sizeof(uint32_t) + (uint32_t)*word) / sizeof *word;
    }
    if (!has_stack)
        return sample;

    uint64_t abi = *word++;
    sample.user_kind = abi == PERF_SAMPLE_REGS_ABI_64 ? USER_64_BIT : abi ? USER_32_BIT : USER_NONE;
    for (size_t i = 0; abi && i < REGISTER_COUNT; i++)
        sample.user.registers[DWARF_NUMBER(i)] = *word++;

    uint64_t room = *word++;
    sample.user.stack = (const char *)word;
    sample.user.stack_size = room ? word[room / sizeof *word] : 0;
    return sample;
}
