#include "counters/workloads.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A page begins with a node, then the function, then in the first page the small ring. */
enum { NODES_IN_PAGE = 16, CODE_OFFSET = 64, NEAR_OFFSET = 128 };

/* Knuth's linear congruential generator, whose top bit no branch predictor can follow. */
#define MULTIPLIER UINT64_C(6364136223846793005)

#ifdef __x86_64__

void work_loop(uint64_t steps)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(steps) : : "cc");
}

void work_branches(uint64_t steps, bool is_random)
{
    uint64_t state = 1;

    __asm__ volatile("1: imul %2, %1; inc %1; test %1, %1; js 2f; nop; 2: dec %0; jnz 1b"
                     : "+&r"(steps), "+&r"(state)
                     : "r"(is_random ? MULTIPLIER : 1)
                     : "cc");
}

void work_chase(void *ring, uint64_t steps)
{
    __asm__ volatile("1: mov (%1), %1; dec %0; jnz 1b" : "+r"(steps), "+r"(ring) : : "cc", "memory");
}

#define EVICT(address) __asm__ volatile("clflush (%0)" : : "r"(address) : "memory")
#define AWAIT_EVICTIONS() __asm__ volatile("mfence" : : : "memory")
static const unsigned char return_instruction[] = {0xc3};

#else

void work_loop(uint64_t steps)
{
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(steps) : : "cc");
}

void work_branches(uint64_t steps, bool is_random)
{
    uint64_t state = 1;

    __asm__ volatile("1: mul %1, %1, %2; add %1, %1, 1; tst %1, %1; b.mi 2f; nop; 2: subs %0, %0, 1; b.ne 1b"
                     : "+&r"(steps), "+&r"(state)
                     : "r"(is_random ? MULTIPLIER : 1)
                     : "cc");
}

void work_chase(void *ring, uint64_t steps)
{
    __asm__ volatile("1: ldr %1, [%1]; subs %0, %0, 1; b.ne 1b" : "+r"(steps), "+r"(ring) : : "cc", "memory");
}

#define EVICT(address) __asm__ volatile("dc civac, %0" : : "r"(address) : "memory")
#define AWAIT_EVICTIONS() __asm__ volatile("dsb sy" : : : "memory")
static const unsigned char return_instruction[] = {0xc0, 0x03, 0x5f, 0xd6};

#endif

static size_t page_bytes(const struct rings *rings)
{
    return rings->bytes / rings->pages;
}

static void **node(const struct rings *rings, size_t index)
{
    return (void **)(void *)(rings->memory + index * (page_bytes(rings) / NODES_IN_PAGE));
}

/* Sattolo's shuffle, which leaves one cycle through all the nodes. */
static void link_far_ring(struct rings *rings)
{
    uint64_t state = 1;

    for (size_t i = 0; i < rings->far_steps; i++)
        *node(rings, i) = node(rings, i);
    for (size_t i = rings->far_steps - 1; i > 0; i--) {
        state = state * MULTIPLIER + 1;

        void **other = node(rings, (state >> 33) % i), *next = *other;
        *other = *node(rings, i);
        *node(rings, i) = next;
    }
    rings->far = node(rings, 0);
}

static void link_near_ring(struct rings *rings)
{
    for (size_t i = 0; i < NODES_IN_PAGE; i++)
        node(rings, i)[NEAR_OFFSET / sizeof(void *)] = (char *)node(rings, (i + 1) % NODES_IN_PAGE) + NEAR_OFFSET;
    rings->near = rings->memory + NEAR_OFFSET;
}

int rings_make(size_t bytes, struct rings *rings, struct error *error)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *rings = (struct rings){0};
    if (memory == MAP_FAILED)
        return fail_errno(error, "cannot map %zu MiB", bytes >> 20);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    *rings = (struct rings){memory, bytes, .pages = bytes / (size_t)getpagesize()};
    rings->far_steps = rings->pages * NODES_IN_PAGE;
    link_far_ring(rings);
    link_near_ring(rings);
    return 0;
}

void rings_free(struct rings *rings)
{
    if (rings->memory)
        munmap(rings->memory, rings->bytes);
    *rings = (struct rings){0};
}

void rings_make_cold(const struct rings *rings)
{
    for (size_t i = 0; i < rings->far_steps; i++)
        EVICT(node(rings, i));
    AWAIT_EVICTIONS();
    mprotect(rings->memory, rings->bytes, PROT_NONE);
    mprotect(rings->memory, rings->bytes, PROT_READ | (rings->has_code ? PROT_EXEC : 0));
}

static char *function_in(const struct rings *rings, size_t page)
{
    return rings->memory + page * page_bytes(rings) + CODE_OFFSET;
}

bool rings_add_code(struct rings *rings)
{
    for (size_t page = 0; page < rings->pages; page++) {
        char *function = memcpy(function_in(rings, page), return_instruction, sizeof return_instruction);

        __builtin___clear_cache(function, function + sizeof return_instruction);
    }
    rings->has_code = mprotect(rings->memory, rings->bytes, PROT_READ | PROT_EXEC) == 0;
    return rings->has_code;
}

void work_calls(const struct rings *rings)
{
    /* Odd, so that every page is visited; and long, so that no page walk caches the entry of the next page. */
    enum { STRIDE = 97 };

    for (size_t i = 0; i < rings->pages; i++) {
        void (*function)(void) = (void (*)(void))(uintptr_t)function_in(rings, i * STRIDE % rings->pages);

        function();
    }
}
