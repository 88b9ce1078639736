/*
 * Reads the count of a software event or tracepoint from the kernel's memory, in a few loads and without a helper.
 *
 * That needs bpf_rdonly_cast, of Linux 6.2. Before 5.16 the verifier refuses an unknown kernel function even in code
 * that is never run. So the main object is compiled twice, and only shared_direct.bpf.c sets READS_EVENT_MEMORY.
 */
#pragma once

#include "bpf/program.bpf.h"

#define NO_COUNT (~0ULL)

#if READS_EVENT_MEMORY

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct list_head {
    struct list_head *next;
};
typedef struct {
    __u64 of_the_architecture;
} local64_t;
struct perf_event {
    enum perf_event_state { PERF_EVENT_STATE_ACTIVE = 1 } state;
    local64_t count;
};
struct bpf_event_entry {
    struct perf_event *event;
};
struct bpf_array {
    void *ptrs[1];
};
#pragma clang attribute pop

/* The verifier replaces the call by a change of type. A load through the result gives 0 if the address is bad. */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym;
#define KERNEL_POINTER(type, address) ((type *)bpf_rdonly_cast((const void *)(address), bpf_core_type_id_kernel(type)))

static __noinline __u64 find_event(__u64 array, __u64 index)
{
    __u64 slot = array + bpf_core_field_offset(((struct bpf_array *)0)->ptrs) + index * sizeof(void *);
    void *entry = KERNEL_POINTER(struct list_head, slot)->next; /* any struct that begins with a pointer would do */

    return (__u64)KERNEL_POINTER(struct bpf_event_entry, entry)->event;
}

/*
 * This CPU's count of `counter`, in the perf event array at `*array`, which has `counters` for each CPU. NO_COUNT if
 * there is none, or it has stopped. `known` keeps the address of an event for as long as that counts. Set it to 0
 * before the event can be freed.
 */
static __always_inline __u64 event_count(volatile __u64 *known, const volatile __u64 *array, __u32 counters,
                                         __u32 counter)
{
    if (!*known)
        *known = find_event(*array, bpf_get_smp_processor_id() * counters + counter);

    struct perf_event *event = KERNEL_POINTER(struct perf_event, *known);
    if (event->state == PERF_EVENT_STATE_ACTIVE)
        return *(__u64 *)&event->count;
    *known = 0;
    return NO_COUNT;
}

#else

#define event_count(known, array, counters, counter) NO_COUNT

#endif
